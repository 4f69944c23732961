//! What `run --pass-known` excuses.

use crate::lab::Lab;
use crate::programs::build;
use crate::python::with_packages;
use crate::support::assert_contains;

/// The end of the log of a job whose crash is in the baseline.
fn second_run(lab: &Lab, flags: &str, job: &str) -> String {
    let run = format!("{} run --dump-dir made {flags}", env!("CARGO_BIN_EXE_cudacore"));
    lab.run(&format!("{run} -o known.json -- {job} >log 2>&1 || true"));
    lab.run(&format!("{run} --baseline known.json --pass-known -o now.md -- {job} 2>&1 || echo failed with $?"))
}

#[track_caller]
fn assert_excused(log: &str) {
    assert_contains(log, "1 crash, known; see now.md\ncudacore: status 139 is excused");
    assert!(!log.contains("failed with"), "{log}");
}

#[test]
fn only_a_death_that_names_a_bug_is_excused_and_the_log_says_which() {
    let lab = build("gcc -g two_bugs.c -o app");
    assert_excused(&second_run(&lab, "", "./app first"));
    let cancelled = r#"sh -c './app first; trap "exit 139" TERM; kill $PPID; while :; do :; done'"#;
    assert_contains(&second_run(&lab, "", cancelled), "the job was cancelled\nfailed with 139");
    let hung = second_run(&lab, "--timeout 5s", "sh -c './app first; sleep 60; true'");
    assert_contains(&hung, "like any other\nfailed with 124");
}

#[test]
fn a_crash_does_not_erase_the_failures_of_earlier_python_tests() {
    let lab = Lab::new();
    let source = "import ctypes, os, unittest
class Tests(unittest.TestCase):
    def test_a(self): self.assertEqual(os.environ['SUM'], '4')
    def test_b(self): ctypes.string_at(16)";
    lab.write("test_sum.py", source);
    for runner in [format!("{} -m pytest", with_packages("python")), "/usr/bin/python3 -m unittest".to_owned()] {
        assert_excused(&second_run(&lab, "", &format!("env SUM=4 {runner} test_sum.py")));
        let failed = second_run(&lab, "", &format!("env SUM=5 {runner} test_sum.py"));
        assert_contains(&failed, "other tests had failed before the crash\nfailed with 139");
    }
    lab.write("test_import.py", "import ctypes\nctypes.string_at(16)");
    lab.write("test_broken.py", "import no_such_module");
    assert_excused(&second_run(&lab, "", "/usr/bin/python3 -m unittest test_import"));
    let failed = second_run(&lab, "", "/usr/bin/python3 -m unittest test_broken test_import");
    assert_contains(&failed, "other tests had failed before the crash\nfailed with 139");
}

#[test]
fn a_native_test_is_excused_only_if_it_ran_alone() {
    let lab = Lab::new();
    let crash = "{ *(volatile int*)0 = 1; }";
    lab.write("google.cpp", format!("#include <gtest/gtest.h>\nTEST(S, a) {{ FAIL(); }}\nTEST(S, b) {crash}"));
    let cases = format!("TEST_CASE(\"a\") {{ FAIL(); }}\nTEST_CASE(\"b\") {crash}");
    lab.write("catch.cpp", format!("#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n{cases}"));
    lab.run(
        "g++ -g google.cpp -lgtest_main -lgtest -o google; g++ catch.cpp -o catch
        strip google -o bare-google; strip catch -o bare-catch",
    );
    for alone in ["./google --gtest_filter=S.b", "./catch b", "./bare-catch b"] {
        assert_excused(&second_run(&lab, "", alone));
    }
    for suite in
        ["./google", "./google '--gtest_filter=S.*'", "./catch", "./catch a,b", "./bare-google", "./bare-catch"]
    {
        assert_contains(&second_run(&lab, "", suite), "run the crashing test alone\nfailed with 139");
    }
}

#[test]
fn a_crash_on_the_way_out_does_not_erase_the_exit_status() {
    let lab = Lab::new();
    lab.write("late.c", "int atexit(void (*)(void));\nvoid late(void) { *(volatile int*)0 = 1; }\nint main() { atexit(late); return 1; }");
    lab.write(
        "late.py",
        "import atexit, ctypes, sys\natexit.register(ctypes.string_at, 16)\nsys.exit(1) if sys.argv[1:] else 1 / 0",
    );
    lab.run("gcc -g late.c -o late");
    let pythons = ["/usr/bin/python3".to_owned(), with_packages("python"), crate::python::interpreter("3.14")];
    let scripts = pythons.iter().flat_map(|python| [format!("{python} late.py"), format!("{python} late.py exit")]);
    for job in scripts.chain(["./late".to_owned()]) {
        assert_contains(&second_run(&lab, "", &job), "perhaps with a failure of its own\nfailed with 139");
    }
}
