//! `sycl::stream`. Kernels append typed records, and the host formats them when the command ends.

use crate::device::Device;
use crate::device::error::Result;
use crate::device::pool::Pooled;
use falx_base::os;
use falx_hal::MemoryKind;

/// Room for manipulators and empty strings, which print nothing.
const SPARE_RECORDS: usize = 1024;
/// Bounds the memory of a stream that was given a generous size.
const MAX_RECORDS: usize = 1 << 23;
/// Bounds the memory of a value that was given a wild width.
const MAX_WIDTH: usize = 4096;

/// What the memory of a stream starts with. Its records follow.
#[repr(C)]
#[derive(Debug)]
pub struct Header {
    /// How many records have been asked for.
    pub cursor: u64,
    /// How many records fit.
    pub capacity: u64,
}

/// One operand or manipulator.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// The work-item's global linear id.
    pub item: u64,
    /// A [`Kind`].
    pub kind: u32,
    /// The size of the value in bytes.
    pub size: u32,
    /// The value.
    pub value: [u64; 2],
}

/// What a record holds, as `falx_stream_kind` describes.
#[allow(missing_docs, reason = "the C interface documents each")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    MoreText,
    Signed,
    Unsigned,
    Float,
    Pointer,
    Manipulator,
    Precision,
    Width,
}

impl Record {
    fn kind(&self) -> Option<Kind> {
        use Kind::*;
        [Text, MoreText, Signed, Unsigned, Float, Pointer, Manipulator, Precision, Width]
            .get(self.kind as usize)
            .copied()
    }

    fn text(&self) -> impl Iterator<Item = u8> {
        self.value.into_iter().flat_map(u64::to_le_bytes).take(self.size as usize)
    }
}

/// The memory of one stream.
pub(crate) struct Output {
    device: &'static Device,
    allocation: Pooled,
    capacity: usize,
}

impl Output {
    pub fn new(device: &'static Device, size: usize) -> Result<Self> {
        let capacity = size.saturating_mul(2).saturating_add(SPARE_RECORDS).min(MAX_RECORDS);
        let bytes = size_of::<Header>() + capacity * size_of::<Record>();
        let output =
            Self { device, allocation: Pooled::new(device, MemoryKind::Host, bytes, 0)?, capacity };
        // SAFETY: it is new host memory with room for the header.
        device.backend.call(|| unsafe {
            output.header().write(Header { cursor: 0, capacity: capacity as u64 })
        })?;
        Ok(output)
    }

    pub fn address(&self) -> usize {
        self.allocation.address.expect("USM has an address")
    }

    fn header(&self) -> *mut Header {
        std::ptr::with_exposed_provenance_mut(self.address())
    }

    pub fn print(&self) {
        // SAFETY: the command has ended, and has written every record below the cursor that fits.
        let read = || unsafe {
            let wanted = (*self.header()).cursor as usize;
            (
                std::slice::from_raw_parts(
                    self.header().add(1).cast::<Record>(),
                    wanted.min(self.capacity),
                )
                .to_vec(),
                wanted,
            )
        };
        let (records, wanted) = self.device.backend.call(read).unwrap_or_default();
        let text = format(records);
        if !text.is_empty() {
            os::print(&text);
        }
        if wanted > self.capacity {
            os::warn(format_args!(
                "a sycl::stream has dropped {} of its {wanted} values; construct it with a larger total size",
                wanted - self.capacity
            ));
        }
    }
}

/// Gives each work-item's output in one piece, in order of id.
fn format(mut records: Vec<Record>) -> Vec<u8> {
    records.sort_by_key(|record| record.item);
    let mut out = Vec::new();
    for item in records.chunk_by(|a, b| a.item == b.item) {
        let mut style = Style::default();
        for operand in item.chunk_by(|_, next| next.kind() == Some(Kind::MoreText)) {
            style.write(operand, &mut out);
        }
    }

    out
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Radix {
    #[default]
    Decimal,
    Hex,
    Octal,
}

#[derive(Clone, Copy, Default)]
enum Notation {
    #[default]
    General,
    Fixed,
    Scientific,
    Hex,
}

/// A work-item's manipulators, which mean what they do for `std::ostream`.
#[derive(Default)]
struct Style {
    radix: Radix,
    notation: Notation,
    show_base: bool,
    show_plus: bool,
    precision: Option<usize>,
    width: usize,
}

impl Style {
    fn write(&mut self, operand: &[Record], out: &mut Vec<u8>) {
        let record = operand[0];
        let [value, _] = record.value;
        let argument = usize::try_from(value as i32).ok();
        let text = match record.kind() {
            Some(Kind::Text | Kind::MoreText) => operand.iter().flat_map(Record::text).collect(),
            Some(Kind::Signed) if self.radix == Radix::Decimal => self
                .signed((value as i64) < 0, (value as i64).unsigned_abs().to_string())
                .into_bytes(),
            Some(Kind::Signed) => {
                self.unsigned(value & u64::MAX >> (64 - 8 * record.size.clamp(1, 8))).into_bytes()
            }
            Some(Kind::Unsigned) => self.unsigned(value).into_bytes(),
            Some(Kind::Float) if record.size == 4 => {
                self.float(f32::from_bits(value as u32).into()).into_bytes()
            }
            Some(Kind::Float) => self.float(f64::from_bits(value)).into_bytes(),
            Some(Kind::Pointer) => format!("{value:#x}").into_bytes(),
            Some(Kind::Manipulator) => return self.manipulate(value, out),
            // No double has more digits than this.
            Some(Kind::Precision) => {
                return self.precision = argument.map(|digits| digits.min(1100));
            }
            Some(Kind::Width) => return self.width = argument.unwrap_or(0),
            None => return,
        };
        let padding = std::mem::take(&mut self.width).saturating_sub(text.len()).min(MAX_WIDTH);
        out.extend(std::iter::repeat_n(b' ', padding).chain(text));
    }

    /// Applies a `sycl::stream_manipulator`, of which 0 is `flush`.
    fn manipulate(&mut self, manipulator: u64, out: &mut Vec<u8>) {
        match manipulator {
            1 => self.radix = Radix::Decimal,
            2 => self.radix = Radix::Hex,
            3 => self.radix = Radix::Octal,
            4 | 5 => self.show_base = manipulator == 5,
            6 | 7 => self.show_plus = manipulator == 7,
            8 => out.push(b'\n'),
            9 => self.notation = Notation::Fixed,
            10 => self.notation = Notation::Scientific,
            11 => self.notation = Notation::Hex,
            12 => self.notation = Notation::General,
            _ => {}
        }
    }

    fn signed(&self, negative: bool, digits: String) -> String {
        let plus = if self.show_plus { "+" } else { "" };
        format!("{}{digits}", if negative { "-" } else { plus })
    }

    fn unsigned(&self, value: u64) -> String {
        match (self.radix, self.show_base && value != 0) {
            (Radix::Decimal, _) => value.to_string(),
            (Radix::Hex, false) => format!("{value:x}"),
            (Radix::Hex, true) => format!("0x{value:x}"),
            (Radix::Octal, false) => format!("{value:o}"),
            (Radix::Octal, true) => format!("0{value:o}"),
        }
    }

    fn float(&self, value: f64) -> String {
        let (size, precision) = (value.abs(), self.precision.unwrap_or(6));
        let scientific = |digits: usize| {
            let text = format!("{size:.digits$e}");
            let (mantissa, exponent) =
                text.split_once('e').expect("a finite number has an exponent");
            (mantissa.to_owned(), exponent.parse::<i32>().expect("an exponent is a number"))
        };
        let trim = |text: String| {
            if text.contains('.') {
                text.trim_end_matches('0').trim_end_matches('.').to_owned()
            } else {
                text
            }
        };
        let digits = match self.notation {
            _ if size.is_nan() => "nan".to_owned(),
            _ if size.is_infinite() => "inf".to_owned(),
            Notation::Fixed => format!("{size:.precision$}"),
            Notation::Scientific => {
                let (mantissa, exponent) = scientific(precision);
                format!("{mantissa}e{exponent:+03}")
            }
            Notation::General => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    trim(format!("{size:.*}", (precision.max(1) as i32 - 1 - exponent) as usize))
                }
                (mantissa, exponent) => format!("{}e{exponent:+03}", trim(mantissa)),
            },
            Notation::Hex => {
                let (biased, fraction) =
                    ((size.to_bits() >> 52) as i32, size.to_bits() & ((1 << 52) - 1));
                let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
                format!("0x{}p{exponent:+}", trim(format!("{}.{fraction:013x}", biased.min(1))))
            }
        };
        self.signed(value.is_sign_negative(), digits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(item: u64, kind: Kind, size: u32, value: u64) -> Record {
        Record { item, kind: kind as u32, size, value: [value, 0] }
    }

    fn printed(records: &[Record]) -> String {
        String::from_utf8(format(records.to_vec())).unwrap()
    }

    #[test]
    fn each_work_item_prints_in_one_piece_with_its_own_manipulators() {
        let records = [
            record(1, Kind::Manipulator, 0, 2),
            record(0, Kind::Width, 0, 4),
            record(0, Kind::Text, 1, b'a'.into()),
            record(1, Kind::Signed, 2, -2i64 as u64),
            record(0, Kind::MoreText, 1, b'b'.into()),
            record(0, Kind::Signed, 2, -2i64 as u64),
            record(0, Kind::Manipulator, 0, 8),
        ];
        assert_eq!(printed(&records), "  ab-2\nfffe");
    }

    #[test]
    fn floats_print_as_an_ostream_prints_them() {
        for (manipulator, value, expected) in [
            (12, 0.5, "0.5"),
            (12, 100.0, "100"),
            (12, 999_999.5, "1e+06"),
            (12, -0.000_012_345_678, "-1.23457e-05"),
            (12, f64::NEG_INFINITY, "-inf"),
            (9, 2.5, "2.500000"),
            (10, 1234.5, "1.234500e+03"),
            (11, 3.0, "0x1.8p+1"),
            (11, 0.0, "0x0p+0"),
            (7, 0.0, "+0"),
        ] {
            let records = [
                record(0, Kind::Manipulator, 0, manipulator),
                record(0, Kind::Float, 8, f64::to_bits(value)),
            ];
            assert_eq!(printed(&records), expected);
        }
    }
}
