//! Which algorithm a kernel of Thrust or CUB belongs to, and whether a host's frames can have launched it.

use std::collections::HashSet;

use crate::symbols::plain_name;
use crate::symbols::spelling::split_template;

#[derive(Clone, Copy, Default)]
pub struct Algorithm {
    /// Its public name, in CUB unless only Thrust has it.
    pub name: Option<&'static str>,
    /// Thrust's functions that launch it, the best known first.
    pub launchers: &'static [&'static str],
}

const SORTS: &[&str] = &["sort", "sort_by_key", "stable_sort", "stable_sort_by_key"];
const SCANS: &[&str] = &["inclusive_scan", "exclusive_scan"];
const SET_OPERATIONS: &[&str] = &["set_union", "set_intersection", "set_difference", "set_symmetric_difference"];

/// A part of the kernel's name, the algorithm's name, and its launchers. The first row that matches applies.
const TABLE: &[(&str, Option<&str>, &[&str])] = &[
    ("::transform::transform_kernel", Some("cub::DeviceTransform"), &["transform", "gather", "transform_if"]),
    ("::for_each::", Some("cub::DeviceFor"), &["for_each", "for_each_n", "parallel_for"]),
    ("::ParallelForAgent", None, &["for_each", "for_each_n", "parallel_for"]),
    ("::DeviceRadixSort", Some("cub::DeviceRadixSort"), SORTS),
    ("::DeviceMergeSort", Some("cub::DeviceMergeSort"), SORTS),
    ("::merge::", Some("cub::DeviceMerge"), &["merge", "merge_by_key"]),
    ("::DeviceReduceByKey", Some("cub::DeviceReduce::ReduceByKey"), &["reduce_by_key"]),
    ("::__reduce_by_key::", Some("thrust::reduce_by_key"), &["reduce_by_key"]),
    ("::DeviceReduce", Some("cub::DeviceReduce"), &["reduce", "transform_reduce", "reduce_n"]),
    ("::__reduce::", None, &["min_element", "max_element", "minmax_element"]),
    ("::DeviceScanByKey", Some("cub::DeviceScan"), &["inclusive_scan_by_key", "exclusive_scan_by_key"]),
    ("::DeviceScan", Some("cub::DeviceScan"), SCANS),
    ("::DeviceSelect", Some("cub::DeviceSelect"), &["copy_if", "unique", "remove_if", "unique_copy", "partition"]),
    ("::DeviceUniqueByKey", Some("cub::DeviceSelect::UniqueByKey"), &["unique_by_key", "unique_by_key_copy"]),
    ("::DeviceAdjacentDifference", Some("cub::DeviceAdjacentDifference"), &["adjacent_difference"]),
    ("::__set_operations::", None, SET_OPERATIONS),
    ("::DeviceThreeWayPartition", Some("cub::DevicePartition"), &[]),
    ("::DeviceHistogram", Some("cub::DeviceHistogram"), &[]),
    ("::DeviceRle", Some("cub::DeviceRunLengthEncode"), &[]),
    ("::DeviceSegmentedRadixSort", Some("cub::DeviceSegmentedRadixSort"), &[]),
    ("::DeviceSegmentedSort", Some("cub::DeviceSegmentedSort"), &[]),
    ("::DeviceSegmentedReduce", Some("cub::DeviceSegmentedReduce"), &[]),
    ("::DeviceTopK", Some("cub::DeviceTopK"), &[]),
];

/// Words among template arguments that name no type of the program's.
const KEYWORDS: [&str; 15] = [
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "const", "true", "false",
    "lambda", "auto",
];

impl Algorithm {
    /// It is `None` for a kernel that is neither Thrust's nor CUB's.
    pub fn of_kernel(kernel: &str) -> Option<Self> {
        let plain = plain_name(kernel);
        // PyTorch wraps its copy of CUB in a namespace.
        if !plain.split("::").take(2).any(|scope| matches!(scope, "cub" | "thrust")) {
            return None;
        }
        // Thrust's own kernels are one template, whose first argument does the work.
        let agent = split_template(kernel).1.first().filter(|_| plain.ends_with("_kernel_agent")).copied();
        let name = agent.map_or(plain, plain_name);
        let row = TABLE.iter().find(|(part, ..)| name.contains(part));
        Some(row.map_or_else(Self::default, |&(_, name, launchers)| Self { name, launchers }))
    }

    /// Whether a host function is one of Thrust's that launch it.
    pub fn is_launched_by(&self, function: &str) -> bool {
        let plain = plain_name(function);
        is_thrust(&plain) && plain.rsplit("::").next().is_some_and(|name| self.launchers.contains(&name))
    }
}

pub fn is_thrust(function: &str) -> bool {
    function.starts_with("thrust::")
}

/// Under `par_nosync` a call can return, and the next one begin, while its kernel runs.
pub fn skips_synchronizing(function: &str) -> bool {
    function.contains("nosync")
}

/// Whether the kernel's functors, iterators and element types all occur in the names of these host functions.
pub fn has_types_of(kernel: &str, functions: &[&str]) -> bool {
    let is_part = |character: char| character.is_alphanumeric() || character == '_';
    let known: HashSet<_> = functions.iter().flat_map(|function| function.split(|it| !is_part(it))).collect();
    let Some((_, arguments)) = kernel.split_once('<') else { return false };
    let mut paths =
        arguments.split(|it| !is_part(it) && it != ':').filter(|path| path.starts_with(char::is_alphabetic));
    paths.all(|path| {
        let (before, rest) = arguments.split_at(path.as_ptr().addr() - arguments.as_ptr().addr());
        let mut scopes = path.split(':').filter(|scope| !scope.is_empty());
        let first = scopes.next().unwrap_or_default();
        let last = scopes.next_back().unwrap_or(first);
        let is_telling = match first {
            // The library chooses its offsets' types and its policies by itself.
            _ if KEYWORDS.contains(&first) => {
                let is_pointee = rest[path.len()..].trim_start_matches(" const").starts_with('*');
                let is_element = is_pointee || before.ends_with("device_ptr<") || before.ends_with("policy_hub<");
                is_element && !matches!(first, "true" | "false" | "const")
            }
            "cub" | "cuda" | "std" => last.ends_with("_iterator"),
            _ => !last.ends_with("Agent"),
        };
        !is_telling || known.contains(last)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As `cuobjdump` and `c++filt` give it for `thrust::sort_by_key` of `int` keys and `float` values.
    const SORT: &str = "cub::detail::radix_sort::DeviceRadixSortOnesweepKernel<cub::detail::radix::policy_hub<int, float, \
        unsigned long long>::Policy1000, (cub::SortOrder)0, int, float, unsigned long long, int, int, \
        cub::detail::identity_decomposer_t>";

    #[test]
    fn a_kernels_own_name_tells_its_algorithm() {
        let name = |kernel| Algorithm::of_kernel(kernel).map(|algorithm| algorithm.name);
        assert_eq!(name(SORT), Some(Some("cub::DeviceRadixSort")));
        assert_eq!(name("at_cuda_detail::cub::DeviceScanKernel<int>"), Some(Some("cub::DeviceScan")));
        let agent =
            "thrust::cuda_cub::core::_kernel_agent<thrust::cuda_cub::__reduce_by_key::ReduceByKeyAgent<int*>, int*>";
        assert_eq!(name(agent), Some(Some("thrust::reduce_by_key")));
        assert_eq!(name("cub::detail::EmptyKernel<cub::DeviceReduce>"), Some(None));
        assert_eq!(name("my::DeviceReduceKernel<cub::Sum>"), None);
    }

    #[test]
    fn a_call_with_other_keys_or_another_functor_is_another_call() {
        assert!(has_types_of(SORT, &["thrust::sort_by_key<thrust::device_ptr<int>, thrust::device_ptr<float>>"]));
        assert!(!has_types_of(SORT, &["thrust::sort<thrust::device_ptr<double>>"]));
        let each =
            "cub::detail::for_each::static_kernel<cub::detail::for_each::policy_hub_t::policy_500_t, long, app::Scale>";
        assert!(has_types_of(each, &["thrust::for_each<float*, app::Scale>"]));
        assert!(!has_types_of(each, &["thrust::for_each<float*, app::Shift>"]));
    }
}
