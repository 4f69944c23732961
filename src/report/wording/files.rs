//! Files that are missing, refused or damaged.

use std::path::Path;

use super::{Statement, say};
use crate::bytes::hex;
use crate::report::{Code, Warning};
use crate::symbols::{Attempt, DebugInfoProblem, FileProblem, LineFlaw, Purpose, Refusal, Unverified};

fn cure(is_program: bool) -> &'static str {
    if is_program { "pass it with --exe" } else { "pass --sysroot, or copy it beside the dump" }
}

fn build_id(id: &Option<Vec<u8>>) -> String {
    id.as_deref().map_or("none".to_owned(), hex)
}

pub fn file_problem(problem: &FileProblem) -> Warning {
    match problem {
        FileProblem::Missing { path, build_id, is_program } => {
            let id = build_id.as_deref().map_or(String::new(), |id| format!(" (build ID {})", hex(id)));
            Code::MissingFile.warning(format!("{}{id} was not found; {}", path.display(), cure(*is_program)))
        }
        FileProblem::Unreadable { path, why, is_program } => Code::MissingFile.warning(format!(
            "{} was not used, since {}; get a readable copy and {}",
            path.display(),
            refusal(why).text,
            cure(*is_program)
        )),
        FileProblem::OtherBuild { path, why, wanted_id, is_program } => {
            let difference = match why {
                Refusal::OtherBuildId(id) => {
                    format!("its build ID is {}, the dump has {}", build_id(id), build_id(wanted_id))
                }
                why => refusal(why).text,
            };
            let (path, cure) = (path.display(), cure(*is_program));
            Code::BuildIdMismatch.warning(format!(
                "{path} is another build and was not used ({difference}); find the one that ran and {cure}"
            ))
        }
        FileProblem::CutShort { path } => {
            Code::Truncated.warning(format!("{} is cut short; copy it again", path.display()))
        }
        FileProblem::Unverified { path, why } => Code::UnverifiedFile.warning(unverified(path, *why)),
        FileProblem::OtherDebugFile { path, image } => Code::BuildIdMismatch.warning(format!(
            "{} is of another build of {image} and was not used; pass the right one's folder with --debug-dir",
            path.display()
        )),
        FileProblem::UnreadableDebugFile { path, why, image } => Code::MissingFile.warning(format!(
            "{image}: its debug file {} was not used, since {}; pass a readable copy's folder with --debug-dir",
            path.display(),
            refusal(why).text
        )),
        FileProblem::MissingGpuCode { name } => Code::MissingFile
            .warning(format!("the GPU code {name} was not found; pass its program, library or code object with --exe")),
        FileProblem::OtherGpuCode { path, name } => Code::BuildIdMismatch.warning(format!(
            "{} does not hold the GPU code that ran as {name}, and was not used; pass the build that ran with --exe",
            path.display()
        )),
    }
}

fn unverified(path: &Path, why: Unverified) -> String {
    let path = path.display();
    let fits = |why: &str| format!("{path} fits the dump but may be another build, since {why}");
    match why {
        Unverified::IdNotInDump => fits("the dump lacks the page with its build ID"),
        Unverified::HeadersNotInDump => {
            fits("the dump lacks its build ID, as after a cut or without bit 4 of coredump_filter")
        }
        Unverified::NoId => fits("it has no build ID; if it is yours, link it with -Wl,--build-id"),
        Unverified::Differs => {
            format!(
                "{path} does not quite fit the dump: it is another build, or the process overwrote its code or stack"
            )
        }
        Unverified::GpuCodeNotInDump => {
            format!("the GPU code in {path} is used unchecked, since the dump lacks the code that ran")
        }
    }
}

pub fn absent_gpu_runtime(names: &[String]) -> Warning {
    Code::MissingFile.warning(format!(
        "the GPU runtime's files were not found ({}), so its frames have no names; --sysroot can supply them",
        names.join(", ")
    ))
}

pub fn refused_source(path: &Path, why: &Refusal) -> Warning {
    Code::StaleSource.warning(format!(
        "{} is not quoted, since {}; pass the folder of the file that was compiled with --source-dir",
        path.display(),
        refusal(why).text
    ))
}

pub fn changed_source(path: &Path, since: &Path) -> Warning {
    let (path, since) = (path.display(), since.display());
    Code::StaleSource
        .warning(format!("{path} is newer than {since} and has no checksum, so the quoted line may have been edited"))
}

pub fn debug_info_problem(problem: &DebugInfoProblem) -> Warning {
    match problem {
        DebugInfoProblem::Section { image, cause } => {
            Code::BadDebugInfo.warning(format!("{image}: cannot read {cause}"))
        }
        DebugInfoProblem::Unit { image, offset, cause } => {
            Code::BadDebugInfo.warning(format!("{image}: the unit at .debug_info+{offset:#x} is unreadable ({cause})"))
        }
        DebugInfoProblem::LineProgram { image, offset, flaw } => {
            let cause = match flaw {
                LineFlaw::Encoding(error) => error.to_string(),
                LineFlaw::Unterminated => "it ends in the middle of a sequence".to_owned(),
                LineFlaw::UnknownFile(index) => format!("it names file {index}, which it does not list"),
                LineFlaw::MissingRows => "it leaves out a function of its unit".to_owned(),
            };
            Code::BadDebugInfo.warning(format!(
                "{image}: the line program at .debug_line+{offset:#x} is damaged ({cause}), so lines are missing; \
                 copy or build the file again"
            ))
        }
        DebugInfoProblem::MissingSplitFile { image, name, why } => {
            let what = match why {
                Some(why) => format!("{} was not used, since {}", name.display(), refusal(why).text),
                None => format!("no matching {} or .dwp", name.display()),
            };
            Code::MissingFile.warning(format!(
                "{image}: {what}, so its variables are missing; put it beside the program or pass --debug-dir"
            ))
        }
        DebugInfoProblem::MissingSupplement { image, name } => Code::MissingFile.warning(format!(
            "{image}: its dwz file {} was not found, so names and types are missing; pass --debug-dir",
            name.display()
        )),
    }
}

pub fn attempt(attempt: &Attempt) -> Statement {
    let purpose = match attempt.purpose {
        Purpose::Code => "code",
        Purpose::DumpedCode => "code in the dump",
        Purpose::DebugInfo => "debug info",
        Purpose::Supplement => "dwz file",
        Purpose::Source => "source",
    };
    let Statement { code, text } = attempt.refusal.as_ref().map_or(say("used", "used"), refusal);
    say(code, format!("{purpose}: {text}"))
}

fn refusal(refusal: &Refusal) -> Statement {
    match refusal {
        Refusal::Absent => say("absent", "no such file"),
        Refusal::Unreachable(cause) => say("unreachable", format!("it cannot be reached: {cause}")),
        Refusal::NotAFile => say("not_a_file", "it is not a regular file"),
        Refusal::Unreadable(cause) => say("unreadable", format!("it cannot be read: {cause}")),
        Refusal::NotElf => say("not_elf", "it is not a 64-bit ELF file"),
        Refusal::CoreDump => say("core_dump", "it is a dump"),
        Refusal::OtherProcessor => say("other_processor", "it is for another processor"),
        Refusal::NoCode => say("no_code", "it has no code for the host"),
        Refusal::NoDebugInfo => say("no_debug_info", "it has no DWARF"),
        Refusal::OtherBuildId(id) => say("other_build_id", format!("it is another build, with ID {}", build_id(id))),
        Refusal::OtherLayout => say("other_layout", "its segments differ from the dump's"),
        Refusal::OtherMappings => say("other_mappings", "it does not fit the dump's mappings"),
        Refusal::OtherContents => say("other_contents", "its contents differ from what the dump holds of it"),
        Refusal::OtherCalls => say("other_calls", "its code cannot have made the calls on the dump's stacks"),
        Refusal::OtherChecksum => say("other_checksum", "its checksum is not the one in the debug link"),
        Refusal::OtherCode => say("other_code", "its GPU code is not what ran"),
        Refusal::NotSource => say("not_source", "its extension or size is not that of a source file"),
        Refusal::OutsideFolder => say("outside_folder", "it leads out of the folder that was searched"),
        Refusal::OtherPath => say("other_path", "it has only the name of the file that was compiled, not its path"),
        Refusal::OtherMd5 => say("other_checksum", "its checksum is not that of the file that was compiled"),
        Refusal::OtherSize { found, compiled } => {
            say("other_size", format!("it has {found} bytes, and the file that was compiled had {compiled}"))
        }
        Refusal::NameNotThere { name, line } => {
            say("other_content", format!("`{name}` is not at its line {line}, where the debug info has it"))
        }
        Refusal::OtherText { line } => say("other_content", format!("its line {line} is not what was compiled")),
        Refusal::Unconfirmed => say("unconfirmed", "too little shows that it is the file that was compiled"),
    }
}
