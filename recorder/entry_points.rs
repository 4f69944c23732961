//! The driver's functions that are wrapped, and what each one's arguments mean.

use crate::format::Memory;

/// The numbers are positions among the arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    GetProcAddress,
    /// It returns an address through its first argument, and the second is the size.
    Allocate(Memory),
    AllocatePitched,
    AllocateInStream {
        stream: usize,
    },
    /// It is given an address and a size.
    Adopt(Memory),
    Import,
    Free,
    FreeInStream,
    Unmap,
    CloseImport,
    /// It may end functions and allocations.
    EndContext,
    Unload,
    Launch,
    LaunchCooperative,
    LaunchConfigured,
    LaunchOnDevices,
    Replay,
    WaitForStream,
    WaitForContext {
        context: Option<usize>,
    },
    BeginCapture {
        is_new_graph: bool,
    },
    EndCapture,
    CreateGraph,
    /// It returns, through its first argument, a copy of the second.
    CloneGraph,
    CopyGraph {
        to: usize,
        from: usize,
    },
    KernelNode {
        graph: Option<usize>,
        parameters: usize,
    },
    AnyNode {
        graph: Option<usize>,
        parameters: usize,
    },
}

/// Calls `$define` with each function's name, the CUDA version that brought it, and its meaning. A second name is its form
/// for per-thread default streams. The wide ones take arguments on the stack.
macro_rules! entry_points {
    ($define:ident) => {
        $define! {
            narrow cuGetProcAddress, 11030, GetProcAddress;
            narrow cuGetProcAddress_v2, 12000, GetProcAddress;

            narrow cuMemAlloc_v2, 3020, Allocate(Memory::Device);
            narrow cuMemAllocManaged, 6000, Allocate(Memory::Managed);
            narrow cuMemAllocHost_v2, 3020, Allocate(Memory::Host);
            narrow cuMemHostAlloc, 2020, Allocate(Memory::Host);
            narrow cuMemAllocPitch_v2, 3020, AllocatePitched;
            narrow cuMemAllocAsync cuMemAllocAsync_ptsz, 11020, AllocateInStream { stream: 2 };
            narrow cuMemAllocFromPoolAsync cuMemAllocFromPoolAsync_ptsz, 11020, AllocateInStream { stream: 3 };
            narrow cuMemHostRegister_v2, 6050, Adopt(Memory::Registered);
            narrow cuMemMap, 10020, Adopt(Memory::Mapped);
            wide cuIpcOpenMemHandle, 4010, Import;
            wide cuIpcOpenMemHandle_v2, 11000, Import;
            narrow cuMemPoolImportPointer, 11020, Import;
            narrow cuMemFree_v2, 3020, Free;
            narrow cuMemFreeHost, 2000, Free;
            narrow cuMemHostUnregister, 4000, Free;
            narrow cuMemFreeAsync cuMemFreeAsync_ptsz, 11020, FreeInStream;
            narrow cuMemUnmap, 10020, Unmap;
            narrow cuIpcCloseMemHandle, 4010, CloseImport;

            narrow cuCtxDestroy_v2, 4000, EndContext;
            narrow cuGreenCtxDestroy, 12040, EndContext;
            narrow cuDevicePrimaryCtxRelease, 7000, EndContext;
            narrow cuDevicePrimaryCtxRelease_v2, 11000, EndContext;
            narrow cuDevicePrimaryCtxReset, 7000, EndContext;
            narrow cuDevicePrimaryCtxReset_v2, 11000, EndContext;
            narrow cuModuleUnload, 2000, Unload;
            narrow cuLibraryUnload, 12000, Unload;

            wide cuLaunchKernel cuLaunchKernel_ptsz, 4000, Launch;
            wide cuLaunchCooperativeKernel cuLaunchCooperativeKernel_ptsz, 9000, LaunchCooperative;
            narrow cuLaunchKernelEx cuLaunchKernelEx_ptsz, 11060, LaunchConfigured;
            narrow cuLaunchCooperativeKernelMultiDevice, 9000, LaunchOnDevices;
            narrow cuGraphLaunch cuGraphLaunch_ptsz, 10000, Replay;
            narrow cuStreamSynchronize cuStreamSynchronize_ptsz, 2000, WaitForStream;
            narrow cuCtxSynchronize, 2000, WaitForContext { context: None };
            narrow cuCtxSynchronize_v2, 13000, WaitForContext { context: Some(0) };

            narrow cuStreamBeginCapture cuStreamBeginCapture_ptsz, 10000, BeginCapture { is_new_graph: true };
            narrow cuStreamBeginCapture_v2 cuStreamBeginCapture_v2_ptsz, 10010, BeginCapture { is_new_graph: true };
            narrow cuStreamBeginCaptureToGraph cuStreamBeginCaptureToGraph_ptsz, 12030, BeginCapture { is_new_graph: false };
            narrow cuStreamEndCapture cuStreamEndCapture_ptsz, 10000, EndCapture;
            narrow cuGraphCreate, 10000, CreateGraph;
            narrow cuGraphClone, 10000, CloneGraph;
            narrow cuGraphInstantiate, 10000, CloneGraph;
            narrow cuGraphInstantiate_v2, 11000, CloneGraph;
            narrow cuGraphInstantiateWithFlags, 11040, CloneGraph;
            narrow cuGraphInstantiateWithParams cuGraphInstantiateWithParams_ptsz, 12000, CloneGraph;
            narrow cuGraphExecUpdate, 10020, CopyGraph { to: 0, from: 1 };
            narrow cuGraphExecUpdate_v2, 12000, CopyGraph { to: 0, from: 1 };
            narrow cuGraphAddChildGraphNode, 10000, CopyGraph { to: 1, from: 4 };
            narrow cuGraphExecChildGraphNodeSetParams, 11010, CopyGraph { to: 0, from: 2 };
            narrow cuGraphAddKernelNode, 10000, KernelNode { graph: Some(1), parameters: 4 };
            narrow cuGraphAddKernelNode_v2, 12000, KernelNode { graph: Some(1), parameters: 4 };
            narrow cuGraphKernelNodeSetParams, 10000, KernelNode { graph: None, parameters: 1 };
            narrow cuGraphKernelNodeSetParams_v2, 12000, KernelNode { graph: None, parameters: 1 };
            narrow cuGraphExecKernelNodeSetParams, 10010, KernelNode { graph: Some(0), parameters: 2 };
            narrow cuGraphExecKernelNodeSetParams_v2, 12000, KernelNode { graph: Some(0), parameters: 2 };
            narrow cuGraphAddNode, 12020, AnyNode { graph: Some(1), parameters: 4 };
            narrow cuGraphAddNode_v2, 12030, AnyNode { graph: Some(1), parameters: 5 };
            narrow cuGraphNodeSetParams, 12020, AnyNode { graph: None, parameters: 1 };
            narrow cuGraphExecNodeSetParams, 12020, AnyNode { graph: Some(0), parameters: 2 };
        }
    };
}

pub(crate) use entry_points;
