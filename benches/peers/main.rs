//! Times cudacore beside its peers, checks every answer, and prints a Markdown table. Run it with `benches/run.sh`.

mod measure;
mod workloads;

use std::path::Path;
use std::{env, fs};

use measure::{Cost, measure, measure_in_turns, temporary_space};

const CUDACORE: &str = env!("CARGO_BIN_EXE_cudacore");
const ASSERT: (&str, usize) = ("assertion failed: index < 3", 1);

fn show(folder: &Path, dump: &str, expected: &[(&str, usize)]) -> Cost {
    measure(folder, &[CUDACORE, "show", "--all-threads", dump], expected)
}

fn eu_stack(folder: &Path, core: &str, expected: (&str, usize)) -> Cost {
    measure(folder, &["eu-stack", "-i", "-s", "--executable=program", &format!("--core={core}")], &[expected])
}

/// `tenfold` is the same job at ten times the size.
fn row(workload: &str, ours: Cost, (peer, theirs): (&str, Cost), goal: &str, tenfold: Option<Cost>) {
    let growth = tenfold.map_or("not run".to_owned(), |cost| {
        format!("{:.1}× time, {:.1}× memory", cost.seconds / ours.seconds, cost.megabytes / ours.megabytes)
    });
    let ratio = theirs.seconds / ours.seconds;
    let digits = if ratio < 1.5 { 2 } else { 1 };
    println!("| {workload} | {ours} | {peer}: {theirs} | {ratio:.digits$}× | {goal} | {growth} |");
}

fn small(growth: bool) {
    let folder = workloads::small(3, 0, 1);
    let ours = show(&folder, "cores/1", &[ASSERT, ("at abort.c:", 1), ("2 threads: ", 1)]);
    let tenfold = growth.then(|| show(&workloads::small(30, 0, 1), "cores/1", &[ASSERT]));
    row(
        "Small core, with `libc6-dbg`",
        ours,
        ("eu-stack", eu_stack(&folder, "cores/1", ("abort.c:", 1))),
        "2×",
        tenfold,
    );
}

fn large(growth: bool) {
    let (folder, tenfold) = (workloads::large(900), growth.then(|| workloads::large(9000)));
    let set_aranges = |present: bool| {
        [&folder].into_iter().chain(&tenfold).for_each(|folder| workloads::set_aranges(folder, present))
    };
    for (core, steps, threads) in [("pool", 64 * 12, "a pool in the same 12"), ("spread", 64 * 2, "spread over 128")] {
        set_aranges(true);
        // Without the section eu-stack finds no lines, so both rows stand beside this run.
        let peer = ("eu-stack", eu_stack(&folder, core, ("unit.cpp:", steps)));
        for (present, workload) in
            [(false, format!("900 units, 64 threads {threads}")), (true, "The same, with `.debug_aranges`".to_owned())]
        {
            set_aranges(present);
            let expected =
                [("bench: all threads arrived", 1), ("::step (job=", if core == "pool" { 24 } else { steps })];
            let time = |folder: &Path| show(folder, core, &expected);
            row(&workload, time(&folder), peer, "15×, under 150 MB", tenfold.as_deref().map(time));
        }
    }
    let vars = |folder: &Path, units: usize| {
        measure(
            folder,
            &[CUDACORE, "vars", "pool"],
            &[("cuda::std::array<int, 3> = {[0] = 4, [1] = 5, [2] = 6}", units)],
        )
    };
    let gdb = measure(&folder, &["gdb", "-batch", "-nx", "program", "pool"], &[("SIGILL", 1)]);
    row(
        "`vars` over its globals",
        vars(&folder, 900),
        ("GDB's start-up", gdb),
        "10×",
        tenfold.map(|folder| vars(&folder, 9000)),
    );
}

fn print(growth: bool) {
    let (folder, first) = (workloads::elements(), ("[999999] = 2999997", 1));
    let time = |count: usize| {
        measure(&folder, &[CUDACORE, "print", "dump", &format!("*numbers@{count}"), "--max-elements", "0"], &[first])
    };
    let settings = ["max-value-size unlimited", "print elements unlimited", "print array-indexes on"]
        .map(|it| format!("-ex=set {it}"));
    let gdb = [
        &["gdb", "-batch", "-nx"],
        &settings.each_ref().map(String::as_str)[..],
        &["-ex=print *numbers@1000000", "program", "dump"],
    ];
    let peer = ("GDB", measure(&folder, &gdb.concat(), &[first]));
    row("`print` of a million `int`", time(1_000_000), peer, "under 1 s", growth.then(|| time(10_000_000)));
}

fn gpu(growth: bool) {
    let cuda_gdb = tool("cuda/bin/cuda-gdb");
    let time =
        |folder: &Path| show(folder, "dump", &[("in crowd at crowd.cu:12", 1), ("guilty: block 7, thread 5 ", 1)]);
    let peer = |folder: &Path| {
        measure(folder, &[&cuda_gdb, "-batch", "-nx", "-ex", "target cudacore dump", "-ex", "bt"], &[("crowd.cu:", 1)])
    };
    let (full, tenth) = (workloads::crowd(264), workloads::crowd(26));
    let ours = time(&full);
    row("Light dump of a full H200", ours, ("cuda-gdb", peer(&full)), "100×", None);
    // No GPU is ten times as large.
    if growth {
        row("A tenth of that", time(&tenth), ("cuda-gdb", peer(&tenth)), "", Some(ours));
    }
}

fn batch(growth: bool) {
    let time = |count: usize| {
        measure(
            &workloads::small(1, 0, count),
            &[CUDACORE, "batch", "cores", "--format", "json"],
            &[ASSERT, (&format!("\"count\": {count},"), 1)],
        )
    };
    // Each answer is one write, so that parallel ones do not mix.
    let each_core =
        "ls cores | xargs -P $(nproc) -I CORE sh -c 'gdb -batch -nx -ex bt program cores/CORE | grep element'";
    let gdb = measure(&workloads::small(1, 0, 1000), &["bash", "-c", each_core], &[(" in element ", 1000)]);
    row(
        "`batch` of 1,000 cores",
        time(1000),
        ("a GDB loop on every processor", gdb),
        "100×",
        growth.then(|| time(10_000)),
    );
}

fn tool(path: &str) -> String {
    format!("{}/{path}", env::var("CUDACORE_TOOLS").unwrap())
}

fn pytorch(growth: bool) {
    let (folder, tenfold) = (workloads::training(1), growth.then(|| workloads::training(10)));
    let expected = [("SIGSEGV in train at train.py:29", 1), ("at::native::relu", 1), ("load_batches at train.py", 1)];
    let (ours, ours_tenfold) =
        (show(&folder, "dump", &expected), tenfold.as_ref().map(|it| show(it, "dump", &expected)));
    let py_spy = measure(&folder, &[&tool("py-spy/bin/py-spy"), "dump", "--core", "dump"], &[("train.py:29", 1)]);
    row("A PyTorch job's core", ours, ("py-spy", py_spy), "2×", ours_tenfold);
    let packages = format!("PYTHONPATH={}", tool("pystack"));
    let pystack =
        ["env", &packages, &tool("pystack/bin/pystack"), "core", "--native-all", "dump", &tool("torch/bin/python")];
    let pystack = measure(&folder, &pystack, &[("line 29, in train", 1), ("at::native::relu", 1)]);
    row("The same", ours, ("pystack", pystack), "10×", ours_tenfold);

    let zstd = measure(&folder, &["zstd", "-t", "dump.zst"], &[]);
    let packed_tenfold = tenfold.map(|folder| show(&folder, "dump.zst", &expected));
    let share = temporary_space(&folder, &[CUDACORE, "show", "--all-threads", "dump.zst"]) as f64
        / fs::metadata(folder.join("dump")).unwrap().len() as f64;
    let workload = format!("The same, compressed; temporary space is {:.0}% of its size", 100.0 * share);
    row(&workload, show(&folder, "dump.zst", &expected), ("`zstd -t`", zstd), "0.67×, and 25%", packed_tenfold);
}

fn ranks(growth: bool) {
    let folder = workloads::hung_ranks(CUDACORE);
    let time = |words: &[&str], hangs: usize| {
        measure(&folder, words, &[(&format!("{hangs} hangs in 3 groups"), 1), ("next_batch at ranks.py:14", 1)])
    };
    // Ten copies would take 46 GB, and `batch` reads a hard link only once.
    let mount = "for copy in $(seq 10); do mkdir -p tenfold/$copy; mount --bind dumps tenfold/$copy; done";
    let tenfold = ["unshare", "-Urm", "sh", "-ec", &format!("{mount}; exec '{CUDACORE}' batch tenfold")];
    let each_core = format!("ls dumps/*.core | xargs -P $(nproc) -n 1 {} dump --core", tool("py-spy/bin/py-spy"));
    let py_spy = measure(&folder, &["bash", "-c", &each_core], &[("all_reduce (", 999), ("next_batch (", 1)]);
    row(
        "`batch` of 1,000 hung Python ranks",
        time(&[CUDACORE, "batch", "dumps"], 1001),
        ("a py-spy loop on every processor", py_spy),
        "20×, flat memory",
        growth.then(|| time(&tenfold, 10_010)),
    );
}

fn sparse(growth: bool) {
    let time = |gigabytes: usize| show(&workloads::small(3, gigabytes, 1), "cores/1", &[ASSERT]);
    row("100 GB sparse core", time(100), ("the small core", time(0)), "0.67×", growth.then(|| time(1000)));
}

fn overhead(_growth: bool) {
    const PROGRAMS: usize = 50;
    let folder = workloads::build_tree(PROGRAMS);
    let jobs = format!("--jobs={}", std::thread::available_parallelism().unwrap());
    let forks = "for turn in $(seq 500); do /bin/echo built; done";
    for (workload, job, count, goal) in [
        ("`run` of a build of 50 tiny programs", ["make", "--always-make", &jobs], PROGRAMS, "0.95×"),
        ("`run` of 500 `/bin/echo` in turn", ["sh", "-c", forks], 500, ""),
    ] {
        let traced = [&[CUDACORE, "run", "--"], &job[..]].concat();
        let [ours, alone] = measure_in_turns(&folder, [&traced, &job], &[("built", count)]);
        row(workload, ours, ("the job alone", alone), goal, None);
    }
}

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let growth = !arguments.iter().any(|argument| argument == "--no-growth");
    let chosen: Vec<_> = arguments.iter().filter(|argument| !argument.starts_with("--")).collect();
    println!("| Workload | cudacore | Peer | Faster by | Goal | At ten times the size |\n|---|---|---|---|---|---|");
    for (name, run) in [
        ("small", small as fn(bool)),
        ("large", large),
        ("print", print),
        ("pytorch", pytorch),
        ("gpu", gpu),
        ("ranks", ranks),
        ("batch", batch),
        ("sparse", sparse),
        ("run", overhead),
    ] {
        if chosen.is_empty() || chosen.iter().any(|wanted| *wanted == name) {
            run(growth);
        }
    }
}
