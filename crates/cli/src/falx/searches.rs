//! What tuning has tried for a kernel and what has won, for `falx explain`.

use anyhow::Result;
use falx_core::profile::{self, Profile};
use falx_core::tuning::{Outcome, Search};
use falx_image::envelope;

/// What the cache has for each encoded image.
pub fn read(images: &[Vec<u8>]) -> Result<Vec<Profile>> {
    let jit = crate::doctor::find_jit()?;
    let checksum = |image: &[u8]| envelope::checksum(image).expect("it has just been encoded");
    images.iter().map(|image| Ok(profile::stored(&jit, &checksum(image))?)).collect()
}

/// A paragraph for each search that has had a candidate.
pub fn describe(profile: &Profile, kernel: u32) -> String {
    let mut text = String::new();
    for record in profile.records.iter().filter(|record| record.identity.kernel == kernel) {
        for search in record.searches.iter().filter(|search| search.trials.len() > 1) {
            let (device, items) = (&record.identity.device, search.items());
            text += &format!(
                "  tuned on {device}, for {} to {} work-items:\n",
                items.start(),
                items.end()
            );
            text.extend((0..search.trials.len()).map(|trial| line(search, trial)));
        }
    }
    text
}

fn line(search: &Search, index: usize) -> String {
    let trial = &search.trials[index];
    let list = |settings: Vec<(&String, &u32)>| {
        settings.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",")
    };
    let what = match index {
        0 => {
            let taken =
                list(trial.choices.iter().map(|choice| (&choice.name, &choice.taken)).collect());
            format!("the compiler's choice {taken}")
        }
        _ => list(trial.settings.iter().collect()),
    };
    let outcome = match trial.outcome {
        Outcome::Timed(time) if index == search.best => format!("{time:.2}, fastest"),
        Outcome::Timed(time) => format!("{time:.2}"),
        Outcome::Open(_) => "not timed yet".into(),
        Outcome::Failed => "unusable".into(),
    };
    format!("    {outcome:15}{}\n", what.trim_end())
}
