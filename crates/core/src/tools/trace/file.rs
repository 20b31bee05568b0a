//! A file in Chrome's trace event format, with one event on each line.
//!
//! It is whole after every flush, because the next flush writes over the closing brackets. So a
//! program that crashes loses only its last events.

use serde_json::Value;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

const HEAD: &[u8] = br#"{"displayTimeUnit":"ns","traceEvents":["#;
const TAIL: &[u8] = b"\n]}\n";
const BUFFER_BYTES: usize = 64 << 10;

pub struct TraceFile {
    file: File,
    /// Where the tail starts.
    length: u64,
    buffer: Vec<u8>,
    is_empty: bool,
}

impl TraceFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file =
            Self { file: File::create(path)?, length: 0, buffer: HEAD.into(), is_empty: true };
        file.flush().map(|()| file)
    }

    pub fn add(&mut self, event: &Value) -> io::Result<()> {
        self.buffer.extend(if std::mem::take(&mut self.is_empty) { &b"\n"[..] } else { b",\n" });
        serde_json::to_writer(&mut self.buffer, event)?;
        if self.buffer.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let mut bytes = std::mem::take(&mut self.buffer);
        let end = self.length + bytes.len() as u64;
        bytes.extend(TAIL);
        if end + TAIL.len() as u64 > falx_base::os::max_file_bytes() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if let Err(error) = self.write_at_tail(&bytes) {
            // On a full disk, what has been written so far stays valid.
            _ = self
                .write_at_tail(TAIL)
                .and_then(|()| self.file.set_len(self.length + TAIL.len() as u64));
            return Err(error);
        }
        self.length = end;
        Ok(())
    }

    fn write_at_tail(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.length))?;
        self.file.write_all(bytes)
    }
}
