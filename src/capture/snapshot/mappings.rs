//! A process's mappings, and which of them a core holds by the kernel's rules (see `coredump_filter` in core(5)).

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct Mapping {
    pub range: Range<u64>,
    /// As in a program header.
    pub flags: u32,
    pub file_offset: u64,
    pub inode: u64,
    /// As the kernel names it: a path, a word in brackets, or nothing.
    pub name: PathBuf,
    pub content: Content,
    /// The bytes that are in memory or swapped out.
    pub resident: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A device's memory, or what the program keeps out of cores.
    Withheld,
    /// Its file has it, though a core keeps an ELF header.
    Unchanged,
    /// Pages that the process never touched are zeros.
    Anonymous,
    /// Any page may hold something.
    Dense,
    /// A file's code or constants that may have been written to. A reader would take the file's bytes for any left out.
    Patched,
}

/// The bits of `coredump_filter`.
#[derive(Clone, Copy)]
enum Class {
    Private = 0,
    Shared = 1,
    PrivateFile = 2,
    SharedFile = 3,
    PrivateHuge = 5,
    SharedHuge = 6,
}

pub const DEFAULT_FILTER: u32 = 0x33;

pub fn keeps_private_memory(filter: u32) -> bool {
    filter >> Class::Private as u32 & 1 == 1
}

impl Mapping {
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn has_file(&self) -> bool {
        self.name.is_absolute()
    }

    pub fn is_executable(&self) -> bool {
        self.flags & 1 != 0
    }

    pub fn is_writable(&self) -> bool {
        self.flags & 2 != 0
    }

    pub fn is_saved(&self) -> bool {
        matches!(self.content, Content::Anonymous | Content::Dense | Content::Patched)
    }

    /// So is a memfd, which never had a name.
    pub fn is_deleted(&self) -> bool {
        self.name.as_os_str().as_bytes().ends_with(b" (deleted)")
    }

    pub fn is_vdso(&self) -> bool {
        self.name == *"[vdso]"
    }

    pub fn is_library(&self, name: &str) -> bool {
        self.name.file_name().is_some_and(|file| file.as_bytes().starts_with(name.as_bytes()))
    }
}

pub fn parse(smaps: &[u8], filter: u32) -> Vec<Mapping> {
    let lines: Vec<_> = smaps.split(|&byte| byte == b'\n').collect();
    let entries = lines.chunk_by(|_, next| next.first().is_some_and(u8::is_ascii_uppercase));
    entries.filter_map(|lines| Entry { fields: &lines[1..] }.mapping(lines[0], filter)).collect()
}

/// The lines under a mapping's own.
struct Entry<'a> {
    fields: &'a [&'a [u8]],
}

impl Entry<'_> {
    fn mapping(&self, line: &[u8], filter: u32) -> Option<Mapping> {
        let mut words = line.splitn(6, |&byte| byte == b' ');
        let [range, permissions, offset, _device, inode] = [(); 5].map(|()| str::from_utf8(words.next()?).ok());
        let (permissions, hex) = (permissions?, |digits| u64::from_str_radix(digits, 16).ok());
        let (start, end) = range?.split_once('-')?;
        let flag = |letter, bit| if permissions.contains(letter) { bit } else { 0 };
        let mut mapping = Mapping {
            range: hex(start)?..hex(end)?,
            flags: flag('r', 4) | flag('w', 2) | flag('x', 1),
            file_offset: hex(offset?)?,
            inode: inode?.parse().ok()?,
            name: OsStr::from_bytes(&with_newlines(words.next().unwrap_or_default().trim_ascii_start())).into(),
            content: Content::Withheld,
            resident: self.bytes("Rss:") + self.bytes("Swap:"),
        };
        mapping.content = self.content(&mapping, permissions.contains('s'), filter);
        Some(mapping)
    }

    fn content(&self, mapping: &Mapping, is_shared: bool, filter: u32) -> Content {
        let (name, has_file) = (mapping.name.as_os_str().as_bytes(), mapping.has_file());
        // Reading a device's memory can hang, or change it.
        let is_device = name.starts_with(b"/dev/") && !name.starts_with(b"/dev/zero") && !name.starts_with(b"/dev/shm");
        if mapping.is_vdso() {
            return Content::Dense;
        } else if is_device || name == b"[vsyscall]" || ["dd", "io", "pf", "um"].iter().any(|flag| self.has(flag)) {
            return Content::Withheld;
        }
        let was_written = self.bytes("Anonymous:") + self.bytes("Swap:") > 0;
        let (class, content) = match (self.has("ht"), is_shared) {
            (true, true) => (Class::SharedHuge, Content::Dense),
            (true, false) => (Class::PrivateHuge, Content::Dense),
            (false, true) if !has_file || mapping.is_deleted() => (Class::Shared, Content::Dense),
            (false, true) => (Class::SharedFile, Content::Dense),
            // A guard page, or addresses that are only reserved.
            _ if !has_file && mapping.flags == 0 && !was_written => return Content::Withheld,
            _ if !has_file => (Class::Private, Content::Anonymous),
            _ if was_written => (Class::Private, Content::Dense),
            _ => (Class::PrivateFile, Content::Dense),
        };
        match class {
            _ if filter >> class as u32 & 1 == 1 => content,
            Class::PrivateFile => Content::Unchanged,
            _ => Content::Withheld,
        }
    }

    fn words(&self, field: &str) -> impl Iterator<Item = &str> {
        let value = self.fields.iter().find_map(|line| str::from_utf8(line.strip_prefix(field.as_bytes())?).ok());
        value.unwrap_or_default().split_whitespace()
    }

    fn bytes(&self, field: &str) -> u64 {
        self.words(field).next().and_then(|kibibytes| kibibytes.parse::<u64>().ok()).unwrap_or(0) << 10
    }

    fn has(&self, flag: &str) -> bool {
        self.words("VmFlags:").any(|word| word == flag)
    }
}

fn with_newlines(name: &[u8]) -> Vec<u8> {
    match memchr::memmem::find(name, b"\\012") {
        Some(at) => [&name[..at], b"\n", &with_newlines(&name[at + 4..])].concat(),
        None => name.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_core_holds_what_the_kernel_would_put_in_it() {
        for (permissions, name, written, flags, content) in [
            ("rw-p", "[heap]", 8, "rd wr", Content::Anonymous),
            ("rw-p", "", 8, "rd wr dd", Content::Withheld),
            ("---p", "", 0, "mr", Content::Withheld),
            ("r-xp", "/lib/my lib.so", 0, "rd ex", Content::Unchanged),
            ("r--p", "/lib/my lib.so", 4, "rd", Content::Dense),
            ("rw-s", "/dev/shm/nccl-x (deleted)", 0, "rd wr sh", Content::Dense),
            ("rw-s", "/data/weights", 0, "rd wr sh", Content::Withheld),
            ("rw-s", "/dev/nvidiactl", 0, "rd wr sh", Content::Withheld),
        ] {
            let smaps =
                format!("a000-c000 {permissions} 1000 08:01 7   {name}\nAnonymous: {written} kB\nVmFlags: {flags}\n");
            let [mapping] = &parse(smaps.as_bytes(), DEFAULT_FILTER)[..] else { panic!("{smaps}") };
            assert_eq!((mapping.content, mapping.name.to_str(), mapping.size()), (content, Some(name), 0x2000));
        }
    }
}
