//! The compressors, each known by a file's first bytes.

use std::io::{self, BufRead, BufReader, Read};

#[derive(Clone, Copy)]
pub enum Packing {
    Zstd,
    Gzip,
    Xz,
    Lz4,
}

impl Packing {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => Some(Self::Lz4),
            _ => None,
        }
    }
}

/// lz4_flex reports the end of input after each frame.
struct Lz4Frames<R: BufRead>(lz4_flex::frame::FrameDecoder<R>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
        }
    }
}

/// A call that decodes the last block and also fails its checksum loses the block. So each is begun with a read of one byte.
struct ZstdBlocks<R: BufRead>(zstd::Decoder<'static, R>);

impl<R: BufRead> Read for ZstdBlocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (first, rest) = buffer.split_at_mut(buffer.len().min(1));
        let count = self.0.read(first)?;
        Ok(count + if count == 0 || rest.is_empty() { 0 } else { self.0.read(rest)? })
    }
}

/// The input's content, whatever it is packed with.
pub fn decoder<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut head = Vec::new();
    input.by_ref().take(6).read_to_end(&mut head)?;
    let packing = Packing::of(&head);
    let input = BufReader::with_capacity(64 << 10, io::Cursor::new(head).chain(input));
    Ok(match packing {
        None => Box::new(input),
        Some(Packing::Zstd) => {
            let mut decoder = zstd::Decoder::with_buffer(input)?;
            decoder.window_log_max(31)?;
            Box::new(ZstdBlocks(decoder))
        }
        Some(Packing::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        Some(Packing::Xz) => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(input)),
        Some(Packing::Lz4) => Box::new(Lz4Frames(lz4_flex::frame::FrameDecoder::new(input))),
    })
}
