//! The conversation with `falx-jit`.
//!
//! The runtime starts `falx-jit serve`, writes one [`Request`] to its standard input, closes that,
//! and reads one [`Response`] from its standard output. Output that is not a whole response means
//! that it crashed, whatever its exit status says; standard error then has the details.
//! `falx-jit survey` answers the same request with a [`crate::facts::Survey`].

use crate::tuning::{Choice, Settings};
use crate::{Binary, Document, Target, facts::Facts};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Asks for one kernel to be lowered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request<'a> {
    /// The encoded image that holds the kernel.
    pub image: &'a [u8],
    /// The kernel's index in that image.
    pub kernel: u32,
    /// Encoded images that export what the kernel imports, directly or not. Where several export
    /// one symbol, the first is used.
    #[serde(borrow)]
    pub libraries: Vec<&'a [u8]>,
    /// What to lower it for.
    pub target: Target,
    /// The only launches that the result must work for.
    pub specialisation: Option<Specialisation>,
}

/// What some launches of a kernel have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Specialisation {
    /// For a work-group kernel: the size of a work-group, by axis; zeros for any.
    pub group_size: [u32; 3],
    /// For a work-group kernel: the closure's [`crate::Kernel::steady_values`].
    pub steady_values: Vec<u64>,
    /// What is known of the range and of the closure's other fields.
    pub facts: Option<Facts>,
    /// The specialization constants that do not have their default values.
    pub constants: Constants,
    /// The choices that are not left to the compiler.
    pub settings: Settings,
}

/// The bytes of specialization constants, by identity.
pub type Constants = BTreeMap<String, Vec<u8>>;

impl Specialisation {
    /// What suits every launch that has these constants.
    pub fn general(constants: &Constants) -> Option<Self> {
        (!constants.is_empty()).then(|| Self { constants: constants.clone(), ..Self::default() })
    }

    /// Whether it is for one size of work-group.
    pub fn fixes_groups(&self) -> bool {
        self.group_size != [0; 3]
    }
}

impl<'a> Document<'a> for Request<'a> {
    const NAME: &'static str = "request to falx-jit";
    const MAGIC: [u8; 8] = *b"FALXREQ\0";
    const VERSION: u32 = 1;
}

/// A kernel's code, and how else it could be made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lowered {
    /// The code.
    pub binary: Binary,
    /// In the order in which the compiler has met them.
    pub choices: Vec<Choice>,
}

impl Document<'_> for Lowered {
    const NAME: &'static str = "compiled kernel";
    const MAGIC: [u8; 8] = *b"FALXLOW\0";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<(), &'static str> {
        self.binary.validate()
    }
}

/// The lowered kernel, or a message for the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response(pub Result<Lowered, String>);

impl Document<'_> for Response {
    const NAME: &'static str = "answer from falx-jit";
    const MAGIC: [u8; 8] = *b"FALXANS\0";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<(), &'static str> {
        self.0.iter().try_for_each(Lowered::validate)
    }
}

/// Looks for NVIDIA's maths library where `FALX_LIBDEVICE` says, or else in the `folder` of
/// `falx-jit` and in CUDA toolkits.
pub fn find_libdevice(folder: &Path) -> Option<PathBuf> {
    const FILE: &str = "libdevice.10.bc";
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let toolkits = (["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(set))
        .chain(["/usr/local/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    let mut places = std::iter::once(folder.join(FILE))
        .chain(toolkits.map(|toolkit| toolkit.join("nvvm/libdevice").join(FILE)));
    set("FALX_LIBDEVICE").or_else(|| places.find(|path| path.is_file()))
}
