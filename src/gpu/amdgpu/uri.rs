//! The names by which the ROCm runtime lists its code objects.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

/// `file://PATH` or `memory://PID`, perhaps with `#offset=N&size=N`.
#[derive(Debug, PartialEq, Eq)]
pub struct Uri {
    /// Without one, `offset` is an address in the process.
    pub file: Option<PathBuf>,
    pub offset: u64,
    pub size: Option<u64>,
}

impl Uri {
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let (path, fragment) = rest.split_once(['#', '?']).unwrap_or((rest, ""));
        let number = |key: &str| {
            let digits = fragment.split('&').find_map(|pair| pair.strip_prefix(key))?;
            digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
        };
        let path = PathBuf::from(OsString::from_vec(percent_decode_str(path).collect()));
        let file = match scheme {
            // Going through the components drops the runtime's doubled slashes.
            "file" => Some(path.components().collect()),
            "memory" => None,
            _ => return None,
        };
        Some(Self { file, offset: number("offset=").unwrap_or(0), size: number("size=") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        let parts = |text| Uri::parse(text).map(|uri| (uri.file.map(PathBuf::into_os_string), uri.offset, uri.size));
        assert_eq!(parts("file:///opt/a%20b%23.co"), Some((Some("/opt/a b#.co".into()), 0, None)));
        assert_eq!(parts("file:////bin/app#offset=14309&size=0x20"), Some((Some("/bin/app".into()), 14309, Some(32))));
        assert_eq!(parts("memory://77#offset=0x7f00&size=31336"), Some((None, 0x7f00, Some(31336))));
        assert_eq!(parts("https://example.org/app"), None);
    }
}
