//! Installs the headers, and writes the two that keep a program's macros away from the others.

use crate::install::{self, copy};
use crate::project::{Project, files_below};
use anyhow::Result;
use std::{collections::BTreeSet, fs, path::Path};

const HIDE: &str = "include/sycl/detail/hide_macros.hpp";
const RESTORE: &str = "include/sycl/detail/restore_macros.hpp";

/// What cannot be a macro, and the C library's macros that the headers may use.
const LEFT_ALONE: &str = "defined and or not xor compl bitand bitor and_eq or_eq not_eq xor_eq \
                          assert errno offsetof stderr stdin stdout";

pub fn install(project: &Project, prefix: &Path) -> Result<()> {
    let mut names = BTreeSet::new();
    for header in files_below(&project.source.join("include"))? {
        let place = header.strip_prefix(&project.source)?;
        names.extend(own_names(&fs::read_to_string(&header)?).map(str::to_owned));
        if ![HIDE, RESTORE].iter().any(|generated| place == Path::new(generated)) {
            copy(&header, &prefix.join(place))?;
        }
    }
    let write = |place: &str, directives: fn(&str) -> String| {
        let mut text = fs::read_to_string(project.source.join(place))?;
        text.extend(names.iter().map(|name| directives(name)));
        install::write(&prefix.join(place), &text)
    };
    write(HIDE, |name| {
        format!(
            "#ifdef {name}\n#pragma push_macro(\"{name}\")\n#undef {name}\n\
             #define FALX_HID_{name}\n#endif\n"
        )
    })?;
    write(RESTORE, |name| {
        format!(
            "#ifdef FALX_HID_{name}\n#undef FALX_HID_{name}\n#pragma pop_macro(\"{name}\")\n#endif\n"
        )
    })
}

/// The identifiers of a header that a program might define as macros without meaning them for it.
/// Those in capitals are meant, apart from the short names of template parameters.
fn own_names(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().map(|line| line.split("//").next().unwrap_or_default());
    code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()))
        .filter(|word| word.len() <= 2 || word.contains(|c: char| c.is_ascii_lowercase()))
        .filter(|word| !LEFT_ALONE.split(' ').any(|name| name == *word))
}
