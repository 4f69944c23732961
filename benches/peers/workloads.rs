//! Builds programs and crashes them. What a former run built is used again.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/workloads");
const COMPILE: &str = "g++ -std=c++17 -g -pthread -I\"$CUDACORE_TOOLS\"/cccl3/nvidia/cu13/include{,/cccl}";
/// `crash CORE COMMAND...`
const CRASH: &str = "crash() { ulimit -Sc unlimited; (\"${@:2}\" || true) 2>/dev/null; mv core \"$1\"; }";

fn shell(folder: &Path, script: &str) {
    let mut command = Command::new("bash");
    command.args(["-e", "-c", &format!("{CRASH}\n{script}")]).env("SOURCES", SOURCES).current_dir(folder);
    assert!(command.status().unwrap().success(), "failed: {script}");
}

fn prepared(name: &str, build: impl FnOnce(&Path)) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers").join(name);
    if !folder.join("ready").exists() {
        eprintln!("building {name}");
        fs::create_dir_all(&folder).unwrap();
        build(&folder);
        fs::write(folder.join("ready"), "").unwrap();
    }
    folder
}

/// `program`, and `cores/1` to `cores/COUNT`.
pub fn small(threads: usize, gigabytes: usize, count: usize) -> PathBuf {
    prepared(&format!("small-{threads}-{gigabytes}-{count}"), |folder| {
        let crashes = format!("for run in $(seq {count}); do crash cores/$run ./program {threads} {gigabytes}; done");
        shell(folder, &format!("{COMPILE} \"$SOURCES\"/small.cpp -o program; mkdir -p cores; {crashes}"));
    })
}

/// `program`, with the cores `pool` and `spread`. Each unit has about 400 kB of `.debug_info`.
pub fn large(units: usize) -> PathBuf {
    prepared(&format!("large-{units}"), |folder| {
        shell(
            folder,
            &format!(
                "{COMPILE} -O1 -c \"$SOURCES\"/unit.cpp; clang++-22 -g -gdwarf-aranges -c \"$SOURCES\"/large.cpp; mkdir -p units"
            ),
        );
        let mut object = fs::read(folder.join("unit.o")).unwrap();
        let places: Vec<_> = memchr::memmem::find_iter(&object, "unit00000").collect();
        for unit in 0..units {
            let name = format!("unit{unit:05}");
            places.iter().for_each(|&place| object[place..place + name.len()].copy_from_slice(name.as_bytes()));
            fs::write(folder.join("units").join(name + ".o"), &object).unwrap();
        }
        shell(
            folder,
            "clang++-22 -fuse-ld=lld -Wl,--build-id=fast large.o units/*.o -o program; rm -r units; crash pool ./program; crash spread ./program spread",
        );
    })
}

/// Hides or restores `.debug_aranges` by renaming it, so that one core serves both ways.
pub fn set_aranges(folder: &Path, present: bool) {
    const NAMES_AT_END: u64 = 256 << 20;
    let file = File::options().read(true).write(true).open(folder.join("program")).unwrap();
    let size = file.metadata().unwrap().len();
    let start = size.saturating_sub(NAMES_AT_END);
    let mut tail = vec![0; (size - start) as usize];
    file.read_exact_at(&mut tail, start).unwrap();
    let name = memchr::memmem::rfind(&tail, b"ebug_aranges\0").expect("the program has the section") as u64;
    file.write_all_at(if present { b"d" } else { b"_" }, start + name - 1).unwrap();
}

/// A `Makefile` that compiles and links so many small programs, with five processes or more for each.
pub fn build_tree(programs: usize) -> PathBuf {
    prepared(&format!("build-{programs}"), |folder| {
        let rules = format!("all: $(addprefix p,$(shell seq {programs}))\np%:\n\tgcc -O1 -g small.c -o $@ && ./$@\n");
        fs::write(folder.join("Makefile"), rules).unwrap();
        fs::write(folder.join("small.c"), "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n").unwrap();
    })
}

/// `program` and `dump`, with ten million `numbers`.
pub fn elements() -> PathBuf {
    prepared("elements", |folder| shell(folder, "gcc -g \"$SOURCES\"/elements.c -o program; crash dump ./program"))
}

/// `dump` and `dump.zst`, of a PyTorch job with `4 * scale` layers and `2 * scale` more threads.
pub fn training(scale: usize) -> PathBuf {
    prepared(&format!("training-{scale}"), |folder| {
        let job = format!("\"$CUDACORE_TOOLS\"/torch/bin/python \"$SOURCES\"/train.py {scale}");
        shell(folder, &format!("crash dump {job}; zstd --quiet --force dump"));
    })
}

/// `dumps/`, with the snapshots of a hung Python job of 1,000 ranks and their parent.
pub fn hung_ranks(cudacore: &str) -> PathBuf {
    prepared("ranks", |folder| {
        let job = "\"$CUDACORE_TOOLS\"/python3.12/bin/python -S \"$SOURCES\"/ranks.py 1000";
        let run =
            format!("'{cudacore}' run --dump-dir dumps --timeout 60s --output report.txt -- {job} || [ $? = 124 ]");
        shell(folder, &format!("rm -rf dumps; {run}"));
    })
}

/// `dump`, of so many blocks of 1,024 threads.
pub fn crowd(blocks: usize) -> PathBuf {
    prepared(&format!("crowd-{blocks}"), |folder| {
        shell(folder, &format!("xz -dc \"$SOURCES\"/crowd-{blocks}.nvcudmp.xz > dump"))
    })
}
