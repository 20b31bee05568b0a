//! Finds the device images in an object file, a program or a library.

use anyhow::{Context, Result};
use falx_image::Image;
use object::{Object, ObjectSection, ReadCache, ReadRef, read::archive::ArchiveFile};
use std::fs::File;
use std::path::Path;

/// The bytes of the section that holds a file's images, which are none if it has no such section.
pub fn section(path: &Path) -> Result<Vec<u8>> {
    let read = || -> Result<_> {
        let file = ReadCache::new(File::open(path)?);
        let Ok(archive) = ArchiveFile::parse(&file) else { return of_object(&file) };
        let members = archive.members().map(|member| of_object(member?.data(&file)?));
        Ok(members.collect::<Result<Vec<_>>>()?.concat())
    };
    read().with_context(|| format!("cannot read the device images of {}", path.display()))
}

fn of_object<'a>(file: impl ReadRef<'a>) -> Result<Vec<u8>> {
    let object = object::File::parse(file)
        .context("it is damaged, or is no program, library or object file")?;
    let named = object.sections().filter(|section| section.name() == Ok(Image::SECTION));
    Ok(named.map(|section| section.data()).collect::<Result<Vec<_>, _>>()?.concat())
}
