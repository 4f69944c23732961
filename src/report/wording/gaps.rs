//! Warnings about the dump itself, and about what the verdict lacks.

use indicatif::BinaryBytes;

use crate::diagnose::Gap;
use crate::dump::Damage;
use crate::report::{Code, Warning};

pub fn damage(damage: &Damage) -> Warning {
    match damage {
        Damage::CutShort { path, size, expected_size, advice } => {
            let (missing, whole) = (BinaryBytes(expected_size - size), BinaryBytes(*expected_size));
            Code::Truncated
                .warning(format!("{} is cut short: {missing} of {whole} is missing; {advice}", path.display()))
        }
        Damage::NotesCutShort { path } => {
            Code::Truncated.warning(format!("{} ends inside its notes, so threads may be missing", path.display()))
        }
        Damage::BrokenPacking { path, cause } => Code::DamagedDump.warning(format!(
            "{} does not unpack cleanly ({cause}), so its bytes may be wrong; copy it again",
            path.display()
        )),
        Damage::UnreadableGpuNote { cause } => Code::UnsupportedGpu.warning(cause),
        Damage::UnreadableGpuModule => {
            Code::DamagedDump.warning("a GPU module in the dump is unreadable, so its code has no names")
        }
        Damage::NewerDebugInterface { version, newest_known } => Code::UnsupportedGpu.warning(format!(
            "the ROCm runtime's debug interface has version {version}, and the last one known is {newest_known}, \
             so GPU stop reasons may be wrong; compare with ROCgdb"
        )),
        Damage::UnknownGpu { target } => Code::UnsupportedGpu
            .warning(format!("{target} is not a known AMD GPU, so its waves are not read; open it with ROCgdb")),
        Damage::QueueWithoutDevice { queue } => Code::DamagedDump
            .warning(format!("GPU queue {queue} names no device of the dump, so its waves are missing")),
        Damage::CorruptControlStack { queue, die, cause } => {
            let part = die.map_or(String::new(), |die| format!(", XCC {die},"));
            Code::CorruptControlStack.warning(format!(
                "the control stack of GPU queue {queue}{part} is corrupt ({cause}), so some waves may be missing"
            ))
        }
        Damage::TooManyWaves => Code::LimitReached.warning("the dump lists too many GPU waves; some are left out"),
        Damage::WavesNotInDump => Code::Truncated.warning(
            "the saved waves of some GPU queues are not in the dump; check that coredump_filter keeps \
             anonymous memory, and that `ulimit -c` cut nothing off",
        ),
        Damage::MissingHostCore { lacks_waves, lacks_code_list } => {
            let waves = if *lacks_waves { "the waves' registers, " } else { "" };
            let list = if *lacks_code_list { "the list of code objects and " } else { "" };
            Code::MissingHostCore.warning(format!(
                "this is only the GPU's part of the process; name the host core too, \
                 which has {waves}{list}the host threads"
            ))
        }
        Damage::UnrelatedThreads => Code::UnrelatedDumps
            .warning("the GPU dump names no thread of the host core, so they may be of different processes"),
        Damage::UnreadableRecord { cause } => Code::DamagedDump.warning(format!("the record is not used: {cause}")),
        Damage::UnrelatedMemory => Code::UnrelatedDumps.warning(
            "the host core lacks the memory that the GPU dump points to, so they may be of different processes",
        ),
    }
}

pub fn gap(gap: &Gap) -> Warning {
    match gap {
        Gap::MissingGpuDump => Code::MissingGpuDump.warning(
            "the GPU dump tells whether a kernel faulted, and where: pass it too, as in `cudacore show CORE GPU_DUMP`",
        ),
        Gap::MergedTraps { has_message, by_sanitizer } => {
            let lost = if *has_message { "line is" } else { "message and place are" };
            let flags = if *by_sanitizer { "-fno-sanitize-merge -mllvm" } else { "-mllvm" };
            Code::MergedTraps.warning(format!(
                "the optimiser merged several traps, so this one's {lost} lost; \
                 build with {flags} -enable-tail-merge=false"
            ))
        }
        Gap::MergedGpuTraps => Code::MergedTraps.warning(
            "the compiler merged several traps into this one, so its message and line are lost; \
             build with -mllvm -enable-tail-merge=false, or at -O0",
        ),
        Gap::NoDebugInfo { image } => Code::NoDebugInfo.warning(format!(
            "{image} has no debug info, so lines and variables are missing; \
             build it with -g, install its debug package, or pass --debug-dir"
        )),
        Gap::OnlyLines { image, file } => Code::NoDebugInfo.warning(format!(
            "{image} has lines but no variables for {}, as with -g1 or -gline-tables-only; build it with -g",
            file.rsplit('/').next().unwrap_or(file)
        )),
        Gap::NoGpuDebugInfo { image } => Code::NoDebugInfo.warning(format!(
            "the GPU code {image} has no debug info, so lines, variables and trap messages are missing; \
             build it with -g"
        )),
        Gap::NoGpuLineInfo => Code::NoDebugInfo.warning("no line info in this kernel: build with -lineinfo"),
        Gap::GpuCodeNotInDump => {
            Code::MissingFile.warning("the code at the GPU thread's PC is in no module of the dump")
        }
        Gap::CodeNotDecoded { architecture } => Code::UnsupportedGpu.warning(format!(
            "machine code for {architecture} is not decoded, so guilty threads and assert texts may be missing"
        )),
        Gap::NoSharedMemory => Code::LightDump.warning(
            "the dump has no shared memory, so what its mbarriers lack is not known: \
             take skip_shared_memory out of CUDA_COREDUMP_GENERATION_FLAGS",
        ),
        Gap::LightDump => Code::LightDump.warning(
            "the GPU dump is a light one, so values in GPU memory are absent: \
             to keep them, use `run --full`, or take skip_*_memory out of CUDA_COREDUMP_GENERATION_FLAGS",
        ),
        Gap::AmbiguousAssertText => Code::LightDump.warning(
            "the assert's text is one of several of the same length; \
             a dump with global memory, or a -lineinfo build, tells which",
        ),
        Gap::RecordWouldTell => Code::RecordSuggested.warning(
            "a dump has no launches or allocations: `cudacore run --record` adds the launching line, and tells freed memory from an overrun",
        ),
        Gap::NotRecorded => Code::NotRecorded.warning(
            "--record was on, but no record beside the dumps is known to be theirs: copy or name it, or check that the job keeps LD_PRELOAD and that the dump folder has 30 MB free",
        ),
        Gap::LaunchNotRecorded { is_driver_old: true } => Code::LaunchNotRecorded
            .warning("the launch is not known, since the driver did not name its kernels; that needs release 550 or later"),
        Gap::LaunchNotRecorded { is_driver_old: false } => Code::LaunchNotRecorded.warning(
            "no launch in the record fits this kernel: it came from the GPU, the driver or an RTLD_DEEPBIND library, or is older than the last 65,536",
        ),
        Gap::GpuStacksLeftOut(count) => {
            Code::LimitReached.warning(format!("{count} further stacks of GPU waves are left out"))
        }
    }
}
