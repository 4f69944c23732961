//! The one table of the names and folders that tell what a frame is. Every row that matches applies.

use Meaning::{Allocator, AllocatorEntry, AllocatorSymbol, CheckHelper, CheckLibrary};
use Meaning::{Does, GpuApi, Library, Runtime, RuntimeSymbol, Waits, Wakes};
use Pattern::{Apis, Folders, Names, Parts, Prefixes, Templates, Words};

use super::{Routine, Sanitizer, TestRunner, Wait};

/// What a row looks for. All but `Folders` look at the function's name.
pub enum Pattern {
    Names(&'static [&'static str]),
    Prefixes(&'static [&'static str]),
    /// A prefix that a capital letter follows, as in `cudaMalloc`.
    Apis(&'static [&'static str]),
    /// The start and end of a name without its template arguments.
    Templates(&'static str, &'static str),
    Parts(&'static [&'static str]),
    /// Whole words of a name: `torchCheckFail` has `torch`, `check` and `fail`.
    Words(&'static [&'static str]),
    /// Parts of the source file's path.
    Folders(&'static [&'static str]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// It is a library's, even where it was compiled into the program.
    Library,
    /// It is a language runtime's, even where that was linked into the program.
    Runtime,
    /// The same, unless it has a source line. Programs use these names too.
    RuntimeSymbol,
    /// It is an entry to a GPU's runtime, unless it has a source line.
    GpuApi,
    /// It is an allocator's.
    Allocator,
    /// The same, if an allocator is linked into its image.
    AllocatorSymbol,
    /// Programs call an allocator by this name.
    AllocatorEntry,
    /// It is part of a library through which failed checks end the program.
    CheckLibrary,
    /// It only ends the program on its caller's behalf.
    CheckHelper,
    /// On the host it is a framework's, unless it has a source line.
    Framework,
    /// On the host it is a framework's.
    FrameworkHeader,
    /// It is a kernel of cuBLAS, cuDNN, NCCL or their kin.
    VendorKernel,
    /// It is CPython's, in a program that has that linked in.
    PythonApi,
    /// Ranks communicate through it.
    Communication,
    /// It runs what is left to do once the exit status is chosen.
    Exits,
    RunsTests(TestRunner),
    Does(Routine),
    Waits(Wait),
    /// It has the name of a lock or a condition, but does not block on it.
    Wakes,
}

/// Signatures rest on these rows, so a change to an existing one can make a known bug look new.
pub const TABLE: &[(Pattern, Meaning)] = &[
    // Whose code it is.
    (Folders(&["/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/rustc/"]), Library),
    (Folders(&["/include/cccl/", "/include/cuda/", "/libcudacxx/", "/include/hip/"]), Library),
    (Folders(&["/include/thrust/", "/include/cub/", "/thrust/thrust/", "/cub/cub/"]), Library),
    (Folders(&["-linux/include/", "/cuda/include/", "/nvidia/cu13/include/"]), Library),
    (Prefixes(&["std::", "cuda::", "thrust::", "cub::", "__gnu_cxx::", "__nv_", "__cuda"]), Library),
    (Folders(&["sysdeps/", "nptl/", "/musl-", "/glibc-", "stdlib/abort.c", "assert/assert.c"]), Runtime),
    (Prefixes(&["__cxxabiv1::"]), Runtime),
    // Names with one underscore are reserved too, but Python and others use them all the same.
    (Prefixes(&["__", "_Unwind_", "pthread_", "operator new", "operator delete"]), RuntimeSymbol),
    (Names(&["_start", "abort", "exit", "malloc", "calloc", "realloc", "free"]), RuntimeSymbol),
    (Names(&["memcpy", "memmove", "memset", "strlen"]), RuntimeSymbol),
    (Names(&["execute_native_thread_routine", "abort_message", "demangling_terminate_handler"]), RuntimeSymbol),
    // Before glibc 2.34 these are in libpthread.a, which is linked ahead of the C library.
    (Names(&["raise", "gsignal", "kill", "start_thread", "sigaction", "sigwait", "pause", "nanosleep"]), RuntimeSymbol),
    (Names(&["read", "write", "pread64", "pwrite64", "open64", "close", "fsync", "waitpid", "longjmp"]), RuntimeSymbol),
    (Names(&["accept", "connect", "recv", "recvfrom", "recvmsg", "send", "sendto", "sendmsg"]), RuntimeSymbol),
    (Names(&["sem_wait", "sem_timedwait", "sem_post", "do_futex_wait"]), RuntimeSymbol),
    (Prefixes(&["GOMP_", "gomp_", "_gfortran", "rust_begin_unwind", "rust_panic"]), RuntimeSymbol),
    // UndefinedBehaviorSanitizer's, as in `handleIntegerOverflowImpl<__ubsan::Value>`.
    (Templates("handle", "Impl"), RuntimeSymbol),
    (
        Prefixes(&["at::", "c10::", "c10d::", "torch::", "pybind11::", "nanobind::", "xla::", "jax::"]),
        Meaning::Framework,
    ),
    (
        Folders(&["/include/ATen/", "/include/c10/", "/include/torch/", "/include/pybind11/", "/include/nanobind/"]),
        Meaning::FrameworkHeader,
    ),
    (Prefixes(&["nvjet_", "cublas", "cudnn", "cusparse", "ncclDevKernel", "ncclKernel"]), Meaning::VendorKernel),
    (
        Parts(&["_xmma_", "_cudnn_", "at_cuda_detail::", "cutlass::Kernel2<cutlass_", "internal::gemvx::"]),
        Meaning::VendorKernel,
    ),
    (Apis(&["Py", "_Py", "Py_", "_Py_"]), Meaning::PythonApi),
    (Prefixes(&["gloo::", "c10d::", "c10::Dist", "MPI_Abort", "PMPI_Abort"]), Meaning::Communication),
    (Names(&["exit", "quick_exit", "__run_exit_handlers", "Py_FinalizeEx", "_Py_Finalize", "Py_Exit"]), Meaning::Exits),
    (
        Prefixes(&["testing::UnitTest::Run", "testing::internal::UnitTestImpl::"]),
        Meaning::RunsTests(TestRunner::GoogleTest),
    ),
    (Prefixes(&["Catch::Session::run", "Catch::RunContext::"]), Meaning::RunsTests(TestRunner::Catch2)),
    (Apis(&["cuda", "cu", "hip"]), GpuApi),
    (Prefixes(&["libcudart_static", "cudart::"]), GpuApi),
    //
    // Allocators that are linked into a program.
    (Prefixes(&["tcmalloc::", "TCMalloc_", "TCMallocInternal", "snmalloc::"]), Allocator),
    (Prefixes(&["tc_", "je_", "_rjem_", "mi_", "_mi_"]), AllocatorSymbol),
    (Names(&["(anonymous namespace)::InvalidFree", "do_rallocx"]), AllocatorSymbol),
    (Names(&["malloc", "calloc", "realloc", "reallocarray", "free", "malloc_usable_size"]), AllocatorEntry),
    (Names(&["aligned_alloc", "posix_memalign", "memalign", "valloc", "pvalloc"]), AllocatorEntry),
    (Names(&["mallocx", "rallocx", "xallocx", "sallocx", "dallocx", "sdallocx"]), AllocatorEntry),
    (Prefixes(&["operator new", "operator delete"]), AllocatorEntry),
    //
    // The checks of glog, Abseil, PyTorch and Rust.
    (Prefixes(&["google::LogMessage", "google::ErrnoLogMessage", "google::NullStreamFatal"]), CheckLibrary),
    (Prefixes(&["google::RawLog__", "google::DumpStackTraceAndExit", "google::logging_fail"]), CheckLibrary),
    (
        Prefixes(&["google::CheckNotNull", "google::MakeCheckOp", "google::Check_", "google::LogDestination"]),
        CheckLibrary,
    ),
    (Prefixes(&["google::glog_internal_namespace_::", "google::logging::internal::", "nglog::"]), CheckLibrary),
    (Prefixes(&["google::protobuf::internal::LogMessage", "google::protobuf::internal::LogFinisher"]), CheckLibrary),
    (Prefixes(&["absl::"]), CheckLibrary),
    // TensorFlow, XLA, XGBoost and others have their own copies of glog's class.
    (Parts(&["::LogMessageFatal::"]), CheckLibrary),
    (Prefixes(&["c10::detail::torchCheck", "c10::detail::torchInternalAssertFail", "c10::Error::"]), CheckLibrary),
    (Prefixes(&["c10::ThrowEnforce", "c10::enforce_detail::", "c10::MessageLogger::"]), CheckLibrary),
    (Prefixes(&["c10::throwNullDataPtrError", "c10::TensorImpl::throw_", "c10::StorageImpl::throw_"]), CheckLibrary),
    (Prefixes(&["c10::cuda::c10_cuda_check_impl", "c10::hip::c10_hip_check_impl"]), CheckLibrary),
    (Prefixes(&["c10::CheckNotNull", "c10::detail::CheckNotNull"]), CheckLibrary),
    (Prefixes(&["core::panicking::", "core::cell::panic_", "core::str::slice_error_fail"]), CheckLibrary),
    (Prefixes(&["core::result::unwrap_failed", "core::option::unwrap_failed"]), CheckLibrary),
    (Prefixes(&["core::option::expect_failed", "core::slice::index::", "core::slice::copy_from_slice"]), CheckLibrary),
    (Prefixes(&["alloc::raw_vec::", "alloc::alloc::"]), CheckLibrary),
    //
    // Helpers of checks. glog's and Abseil's `CHECK` pass through several methods of `LogMessage`.
    (Words(&["abort", "assert", "bail", "die", "fail", "failed", "failure"]), CheckHelper),
    (Words(&["fatal", "panic", "terminate", "throw"]), CheckHelper),
    (Parts(&["LogMessage"]), CheckHelper),
    //
    // The runtimes' functions that tell how a process ended.
    (Names(&["abort"]), Does(Routine::Abort)),
    (Names(&["raise", "kill", "killpg"]), Does(Routine::Raise)),
    (Prefixes(&["pthread_kill", "__pthread_kill"]), Does(Routine::Raise)),
    (Names(&["__assert_fail"]), Does(Routine::AssertFail)),
    (Names(&["__assert_perror_fail"]), Does(Routine::AssertPerror)),
    (Prefixes(&["__assert_fail_base"]), Does(Routine::PrintAssert)),
    (Prefixes(&["std::__glibcxx_assert_fail", "std::__replacement_assert"]), Does(Routine::LibraryAssert)),
    (Prefixes(&["__gnu_debug::_Error_formatter::_M_error"]), Does(Routine::DebugModeError)),
    (Prefixes(&["std::__libcpp_verbose_abort"]), Does(Routine::VerboseAbort)),
    (Names(&["std::panicking::panic_with_hook", "std::panicking::rust_panic_with_hook"]), Does(Routine::Panic)),
    (Prefixes(&["__libc_message", "__libc_fatal"]), Does(Routine::FatalMessage)),
    (Prefixes(&["__stack_chk_fail"]), Does(Routine::StackSmashed)),
    (Names(&["free", "__libc_free", "__libc_malloc", "_int_free", "_int_malloc"]), Does(Routine::Allocate)),
    (Prefixes(&["malloc", "calloc", "realloc", "operator new", "operator delete"]), Does(Routine::Allocate)),
    (Names(&["__cxa_throw", "std::rethrow_exception"]), Does(Routine::Throw)),
    (Names(&["__cxa_rethrow"]), Does(Routine::Rethrow)),
    (Prefixes(&["std::__throw_"]), Does(Routine::ThrowStandard)),
    (Prefixes(&["_Unwind_Resume"]), Does(Routine::ResumeUnwinding)),
    (Names(&["__clang_call_terminate", "__cxa_call_terminate", "__cxa_call_unexpected"]), Does(Routine::Noexcept)),
    (Names(&["std::terminate"]), Does(Routine::Terminate)),
    (Names(&["__cxxabiv1::__terminate", "std::__terminate"]), Does(Routine::RunTerminateHandler)),
    (Names(&["__cxa_pure_virtual"]), Does(Routine::PureVirtual)),
    (Names(&["__cxa_deleted_virtual"]), Does(Routine::DeletedVirtual)),
    (Prefixes(&["std::thread::~thread"]), Does(Routine::DestroyThread)),
    (Prefixes(&["std::thread::operator="]), Does(Routine::AssignThread)),
    (Prefixes(&["__asan"]), Does(Routine::Sanitizer(Sanitizer::Address))),
    (Prefixes(&["__lsan"]), Does(Routine::Sanitizer(Sanitizer::Leak))),
    (Prefixes(&["__tsan"]), Does(Routine::Sanitizer(Sanitizer::Thread))),
    (Prefixes(&["__msan"]), Does(Routine::Sanitizer(Sanitizer::Memory))),
    (Prefixes(&["__ubsan_handle"]), Does(Routine::Sanitizer(Sanitizer::UndefinedBehavior))),
    (Names(&["clone", "_clone", "__clone", "start", "_start", "__start"]), Does(Routine::ThreadStart)),
    //
    // The ways to block. These go by words, since the exact names depend on the C library and its debug info.
    (Prefixes(&["MPI_", "PMPI_"]), Waits(Wait::Mpi)),
    (Words(&["synchronize"]), Waits(Wait::Synchronize)),
    (Words(&["barrier"]), Waits(Wait::Barrier)),
    (Words(&["join", "clockjoin"]), Waits(Wait::Join)),
    (Words(&["cond", "condition"]), Waits(Wait::Condition)),
    (Words(&["mutex", "rwlock"]), Waits(Wait::Mutex)),
    (Words(&["sem", "semaphore"]), Waits(Wait::Semaphore)),
    (Words(&["sleep", "usleep", "nanosleep"]), Waits(Wait::Sleep)),
    (Words(&["pause", "sigsuspend", "sigwait"]), Waits(Wait::Signal)),
    (Words(&["poll", "ppoll", "epoll", "select", "pselect"]), Waits(Wait::Poll)),
    (Words(&["read", "recv", "recvfrom", "recvmsg", "accept"]), Waits(Wait::Input)),
    (Words(&["waitpid", "waitid", "wait4"]), Waits(Wait::Child)),
    (Words(&["futex", "wait", "timedwait", "clockwait", "wait3"]), Waits(Wait::Other)),
    (Words(&["sigwaitinfo", "sigtimedwait"]), Waits(Wait::Other)),
    (Words(&["syscall", "write", "writev", "send", "sendto", "sendmsg", "connect"]), Waits(Wait::Possible)),
    (Words(&["open", "open64", "flock", "lockf", "fsync"]), Waits(Wait::Possible)),
    (Words(&["unlock", "trylock", "signal", "broadcast", "notify", "post", "wake"]), Wakes),
];
