//! The command line and the environment, which the kernel put at the top of the first stack.

use std::ops::Range;

use super::{Image, Process, Runtime};
use crate::address::Address;
use crate::bytes::{Fields, text};
use crate::dump::linux::Auxiliary;
use crate::dump::memory::Region;
use crate::limits;

/// The kernel allows arguments and variables 6 MiB, with their pointers.
const STARTUP_BYTES: u64 = 6 << 20;
/// The keys of the auxiliary vector are below this.
const AUXILIARY_KEYS: u64 = 64;
/// A core's note has 79 bytes of the command line, of which the last may be a space.
const NOTED_BYTES: usize = 78;

const SEARCHED_DATA: u64 = 1 << 20;

pub struct Startup {
    pub arguments: Vec<String>,
    /// Each as `NAME=VALUE`.
    pub environment: Vec<String>,
    environment_range: Range<u64>,
}

impl Process {
    pub fn startup(&self) -> Option<&Startup> {
        self.startup.get_or_init(|| self.read_startup()).as_ref()
    }

    /// The stack holds the count of arguments, pointers to them and to the variables, the auxiliary vector, and then
    /// the strings. The program's name is the last of those.
    fn read_startup(&self) -> Option<Startup> {
        let core = self.host.as_ref()?;
        let (end, page_size) = (core.auxiliary(Auxiliary::ExecutableName)?, core.auxiliary(Auxiliary::PageSize)?);
        let word = |address: u64| Some(self.read_address(Address(address))?.0);
        let mut downward = (1..STARTUP_BYTES / 8).map_while(|index| {
            let address = (end & !7).checked_sub(8 * index)?;
            Some((address, word(address)?))
        });
        let is_page_size = |(at, key)| key == Auxiliary::PageSize as u64 && word(at + 8) == Some(page_size);
        let (vector, _) = downward.find(|&found| is_page_size(found))?;
        // Each turn passes a key and its value, until the null that ends the variables.
        while downward.next().zip(downward.next()).is_some_and(|(_, (_, key))| (1..AUXILIARY_KEYS).contains(&key)) {}
        let (count_at, count) = downward.find(|&(_, count)| (1..STARTUP_BYTES / 8).contains(&count))?;

        // A program may reorder its arguments, or point some of them elsewhere.
        let pointers = (1..=count).map_while(|index| word(count_at + 8 * index));
        let pointers: Vec<_> = pointers.filter(|pointer| (vector..end).contains(pointer)).collect();
        let (first, last) = (*pointers.iter().min()?, *pointers.iter().max()?);
        let bytes = self.read_vec(Address(first), (end - first) as usize)?;
        let mut arguments: Vec<_> =
            bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0).map(text).collect();
        let strings_before = |address: u64| memchr::memchr_iter(0, &bytes[..(address - first) as usize]).count();
        // GoogleTest and others take their own flags out of the list, and leave the strings.
        let first_variable = word(count_at + 8 * (count + 2)).filter(|pointer| (first..end).contains(pointer));
        let least = (strings_before(last) + 1).max(first_variable.map_or(0, strings_before).min(count as usize));
        // `strtok` may have split the last one.
        let pieces = arguments.iter().skip(least).take_while(|piece| !piece.contains('=')).count();
        let environment = arguments.split_off((least + pieces).min(arguments.len()));
        let arguments_end = memchr::memchr_iter(0, &bytes).nth(arguments.len() - 1).unwrap_or(bytes.len());
        Some(Startup { arguments, environment, environment_range: first + arguments_end as u64..end })
    }

    /// The C library's `environ`. Without the file, it is the pointer in its data to a list that starts with a variable.
    fn environment_list(&self) -> Option<Address> {
        let library = self.images.iter().find(|image| is_c_library(image));
        // A program that uses the variable has the library's copied into its own data.
        let mut images = self.program().into_iter().chain(library);
        let named = |image: &Image| {
            let is_it = |other: &Image| std::ptr::eq(other, image);
            // Only a static program can have it without exporting it.
            let symbols = image.module()?.symbols();
            let has_it = image.is_static_program()
                || symbols.exported_as("__environ").is_some()
                || symbols.exported_as("environ").is_some();
            let mut names = ["__environ", "environ"].into_iter().filter(|_| has_it);
            self.read_address(names.find_map(|name| self.symbol_address(name, is_it))?).filter(|list| list.0 != 0)
        };
        images.clone().find_map(named).or_else(|| {
            let (image, strings) = (images.next_back()?, &self.startup()?.environment_range);
            let is_its = |region: &&Region| region.writable && region.size <= SEARCHED_DATA && is_near(image, region);
            let data: Vec<_> = self.memory.regions().iter().filter(is_its).flat_map(Region::searchable).collect();
            let words = data.iter().flat_map(|(_, bytes)| bytes.chunks_exact(8).filter_map(|word| word.u64_at(0)));
            let is_list = |list: &Address| self.read_address(*list).is_some_and(|first| strings.contains(&first.0));
            // `setenv` moves the list from the stack to the heap, which lies lower.
            words.filter(|&word| word != 0 && word % 8 == 0).map(Address).filter(is_list).min()
        })
    }

    /// The variables as they were at the end, with those that `setenv` added, or failing that as they were at the start.
    pub fn environment(&self) -> &[String] {
        let first = || self.startup().map(|startup| startup.environment.clone()).unwrap_or_default();
        self.environment.get_or_init(|| self.environment_list().map_or_else(first, |list| self.variables_in(list)))
    }

    fn variables_in(&self, list: Address) -> Vec<String> {
        let pointers = (0..limits::VARIABLES).map_while(|index| self.read_address(list.plus(8 * index)));
        let mut room = STARTUP_BYTES as usize;
        let strings = pointers.take_while(|pointer| pointer.0 != 0).filter_map(|pointer| self.read_c_string(pointer));
        let fitting =
            strings.take_while(|string| room.checked_sub(string.len()).inspect(|&rest| room = rest).is_some());
        fitting.map(|string| text(&string)).collect()
    }

    /// It ends in `…` where the rest is lost.
    pub fn command_line(&self) -> Option<String> {
        let core = self.host.as_ref()?;
        let noted = core.command.trim_end_matches(char::REPLACEMENT_CHARACTER);
        // GDB notes only the program where it did not start it.
        let agrees = |whole: &String| whole.starts_with(noted) || core.written_by_debugger;
        Some(match self.startup().map(|startup| command_line(startup.arguments.join(" ").as_bytes())).filter(agrees) {
            Some(whole) => whole,
            None if core.command.len() >= NOTED_BYTES => format!("{noted}…"),
            None => core.command.clone(),
        })
    }
}

/// Zeroed variables go on in a region of their own, just after the file's.
fn is_near(image: &Image, region: &Region) -> bool {
    image.ranges.iter().any(|range| (range.start..=range.end).contains(&region.start.0))
}

fn is_c_library(image: &Image) -> bool {
    let name = image.name();
    Runtime::of_library(&image.path) == Some(Runtime::C) && (name.starts_with("libc") || name.starts_with("ld-musl"))
}

/// Words that end in NULs or spaces, as one line.
pub fn command_line(words: &[u8]) -> String {
    let kept = &words[..words.len().min(limits::STRING_BYTES)];
    text(kept).replace('\0', " ").trim_end().to_owned() + if kept.len() < words.len() { "…" } else { "" }
}
