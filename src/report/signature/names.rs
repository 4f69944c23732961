//! Function names without what compilers and builds add to them.

use crate::symbols::spelling::{ANONYMOUS_NAMESPACE, elide_templates, split_outside_brackets};

/// What compilers append to the parts and copies that they make of a function.
const CLONE_SUFFIXES: [&str; 9] =
    ["._omp_fn", ".omp_outlined", ".cold", ".part", ".isra", ".constprop", ".lto_priv", ".llvm", ".__uniq"];

const FAILURE_WORDS: [&str; 11] =
    ["abort", "assert", "bail", "die", "fail", "failed", "failure", "fatal", "panic", "terminate", "throw"];

/// The ways to block, each with the words that runtimes name it by.
const WAITS: [&[&str]; 11] = [
    &["synchronize"],
    &["barrier"],
    &["join", "clockjoin"],
    &["cond", "condition"],
    &["mutex", "rwlock"],
    &["sem", "semaphore"],
    &["sleep", "usleep", "nanosleep"],
    &["pause", "sigsuspend", "sigwait"],
    &["poll", "ppoll", "epoll", "select", "pselect"],
    &["read", "recv", "recvfrom", "recvmsg", "accept"],
    &["waitpid", "waitid", "wait4"],
];

/// Further words of calls that can block. Most return at once, so they are no part of a signature.
const SLOW_CALLS: [&str; 14] = [
    "futex", "syscall", "wait", "write", "writev", "send", "sendto", "sendmsg", "connect", "open", "open64", "flock",
    "lockf", "fsync",
];

/// `ns::f<int>(char)::$_0::operator()` becomes `ns::f::{lambda}::operator()`.
pub fn plain_name(name: &str) -> String {
    let end = CLONE_SUFFIXES.iter().filter_map(|suffix| name.find(suffix)).filter(|&at| at > 0).min();
    let name = elide_templates(&name[..end.unwrap_or(name.len())], 0, "");
    let scopes: Vec<_> = split_outside_brackets(&name, "::").into_iter().filter_map(plain_scope).collect();
    scopes.join("::")
}

fn plain_scope(scope: &str) -> Option<&str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| scope.starts_with(prefix));
    // nvcc puts static functions in a namespace that is named after a hash of the build.
    if scope.is_empty() || starts(&[ANONYMOUS_NAMESPACE, "_INTERNAL", "_GLOBAL__N"]) {
        return None;
    }
    if starts(&["{lambda", "$_", "'lambda", "(lambda", "{unnamed type"]) {
        return Some("{lambda}");
    }
    let skip = if starts(&["operator()", "operator[]"]) { "operator()".len() } else { 0 };
    // Parameters, qualifiers and ABI tags follow.
    Some(scope[skip..].find(['(', '[']).map_or(scope, |end| &scope[..skip + end]).trim_end())
}

/// `torchCheckFail` is `torch`, `check` and `fail`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for character in plain_name(name).chars() {
        if after_lowercase && character.is_uppercase() {
            spaced.push(' ');
        }
        after_lowercase = character.is_lowercase();
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Whether it is named like a helper that ends the program on its caller's behalf.
pub fn only_reports_failure(function: &str) -> bool {
    // glog's and Abseil's `CHECK` pass through several of this class's methods.
    function.contains("LogMessage") || words(function).iter().any(|word| FAILURE_WORDS.contains(&word.as_str()))
}

/// The kind of wait that a runtime's function is. Its exact name depends on the C library and its debug info.
pub fn wait_in(function: &str) -> Option<&'static str> {
    if is_mpi_call(function) {
        return Some("mpi");
    }
    words(function).iter().find_map(|word| Some(WAITS.iter().find(|names| names.contains(&word.as_str()))?[0]))
}

pub fn is_mpi_call(function: &str) -> bool {
    function.starts_with("MPI_") || function.starts_with("PMPI_")
}

pub fn may_block(function: &str) -> bool {
    words(function).iter().any(|word| SLOW_CALLS.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builds_spelling_of_a_function_is_one_name() {
        for (spellings, expected) in [
            (
                &[
                    "ns::f<int>::{lambda}::operator()",
                    "ns::f<long>(char) const::{lambda(int)#2}::operator()",
                    "ns::f(std::pair<int, int>)::$_0::operator()<float>",
                ][..],
                "ns::f::{lambda}::operator()",
            ),
            (&["load", "(anonymous namespace)::load", "_INTERNAL_1f3a_4_a_cu_9c::load"], "load"),
            (&["step._omp_fn.0", "step.omp_outlined_debug__", "step.part.0.cold", "step[abi:cxx11]"], "step"),
            (&["Grid<float, 3>::operator[]", "Grid<Pair<int, int>, 2>::operator[]"], "Grid::operator[]"),
            (&["Key<int>::operator<"], "Key::operator<"),
        ] {
            spellings.iter().for_each(|spelling| assert_eq!(plain_name(spelling), expected, "{spelling}"));
        }
    }

    #[test]
    fn only_whole_words_count() {
        assert!(only_reports_failure("c10::detail::torchCheckFail"));
        assert!(!only_reports_failure("gradient<Failure>"));
        assert_eq!(wait_in("__GI___nanosleep"), Some("sleep"));
        assert_eq!(wait_in("cudaDeviceSynchronize"), Some("synchronize"));
        assert_eq!(wait_in("start_thread"), None);
    }
}
