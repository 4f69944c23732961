//! The typed verdict as a report's `crash`.

use super::function_start::FunctionStart;
use super::wording::{self, Statement};
use super::{Crash, Gpu, GpuFault, HostCall, LibraryKernel, Place, SuspectAddress, gpu_causes, python_place, recorded};
use crate::diagnose::{self, Assert, Blamed, Cause, Caveat, GpuSide, PartialAddress, Verdict};
use crate::symbols::plain_name;

/// Thrust's functions that a report gives as examples.
const LISTED_LAUNCHERS: usize = 2;

/// The caller fills in `source`, `instruction` and `signature`.
pub fn crash(verdict: &Verdict<'_>) -> Crash {
    let (finding, blamed) = (&verdict.finding, verdict.blamed.as_ref());
    let (cause, summary) = (&finding.cause, wording::cause(&finding.cause));
    let (note_codes, notes) = finding.notes.iter().map(wording::note).map(Statement::into_pair).unzip();
    Crash {
        kind: cause.kind(),
        cause: Some(summary.code.to_owned()),
        summary: summary.text,
        signal: finding.signal.map(|signal| signal.name()),
        signal_code: finding.signal.and_then(|signal| Some(signal.origin()?.name().to_owned())),
        address: finding.address.map(|address| address.to_string()),
        trap: cause.trap().cloned(),
        assert: cause.assert().cloned(),
        exception: cause.exception().cloned(),
        panic: cause.panic().cloned(),
        leaks: cause.leaks().to_vec(),
        stack_overflow: cause.is_stack_overflow(),
        location: blamed.map_or_else(|| asserted_place(verdict), |blamed| location(verdict, blamed)),
        source: None,
        instruction: None,
        python: verdict.python.as_ref().map(python_place::call),
        why: verdict
            .gpu
            .as_ref()
            .and_then(|side| {
                wording::why(
                    side,
                    verdict.missed.as_ref(),
                    &blamed.map_or(Vec::new(), |it| it.stack.kernel_parameter_names()),
                )
            })
            .or_else(|| wording::deadlock(&verdict.deadlock)),
        launch: verdict.launch.as_ref().and_then(recorded::launch),
        allocation: recorded::allocation(verdict),
        may_follow_peer: verdict.may_follow_peer(),
        pc_rewound: verdict.gpu.as_ref().and_then(|side| side.pc_rewound),
        thread: blamed.map(|blamed| blamed.stack.thread.id().to_string()),
        thread_rule: blamed.map(|blamed| wording::thread_rule(blamed.rule).code.to_owned()),
        gpu: verdict.gpu.as_ref().map(|side| Gpu { tensors: recorded::tensors(verdict), ..gpu(side, cause) }),
        host_threads: verdict.gpu_callers.iter().map(|stack| stack.thread.id().to_string()).collect(),
        notes,
        note_codes,
        signature: String::new(),
        unrecorded_signature: None,
    }
}

fn location(verdict: &Verdict<'_>, blamed: &Blamed<'_>) -> Option<Place> {
    let library_kernel = verdict.library_kernel.as_ref().map(library_kernel);
    Some(Place { frame: blamed.frame()?, library_kernel, ..place(&verdict.placed()?)? })
}

fn library_kernel(diagnose::LibraryKernel { algorithm, call }: &diagnose::LibraryKernel<'_>) -> LibraryKernel {
    let launchers = algorithm.launchers.iter().take(LISTED_LAUNCHERS).map(|name| format!("thrust::{name}"));
    LibraryKernel {
        algorithm: algorithm.name.map(str::to_owned),
        launchers: launchers.filter(|name| Some(name.as_str()) != algorithm.name).collect(),
        call: call.as_ref().map(|diagnose::HostCall { stack, frame }| HostCall {
            function: stack.frames[frame - 1].function.as_deref().map(plain_name).unwrap_or_default(),
            thread: stack.thread.id().to_string(),
            frame: *frame,
        }),
    }
}

fn place(blamed: &Blamed<'_>) -> Option<Place> {
    let index = blamed.frame()?;
    let frame = &blamed.stack.frames[index];
    let (file, line) = frame.source.as_ref().map_or((None, None), |source| (Some(source.file.clone()), source.line));
    Some(Place {
        function: frame.function.clone(),
        file,
        line,
        function_start: FunctionStart::of(&blamed.stack, index),
        frame: index,
        guessed: frame.python.is_none() && blamed.stack.rests_on_guess(index),
        calls_unknown_code: blamed.is_in_unknown_code(),
        alternatives: frame.alternatives().to_vec(),
        library_kernel: None,
    })
}

fn asserted_place(verdict: &Verdict<'_>) -> Option<Place> {
    let Assert { file, line, .. } = verdict.finding.cause.assert().cloned().filter(|assert| assert.file.is_some())?;
    Some(Place { function: verdict.asserting_function.clone(), file, line, ..Place::default() })
}

fn gpu(side: &GpuSide, cause: &Cause) -> Gpu {
    let (rule, evidence) = side.evidence.as_ref().map(wording::evidence).map(Statement::into_pair).unzip();
    let fault_number = match *cause {
        Cause::GpuException { fault: GpuFault::Unrecognized, number, .. } => Some(number),
        _ => None,
    };
    let (device, (waits, exited)) = (side.device.as_ref(), gpu_causes::waits(side));
    Gpu {
        device: device.map(wording::device),
        device_index: device.and_then(|device| device.index),
        kfd_id: device.and_then(|device| device.kfd_id),
        pci_address: device.and_then(|device| device.pci_address).map(|address| address.to_string()),
        kernel: side.kernel.clone(),
        exception: side.fault.map(|fault| wording::numbered_fault(fault, fault_number.unwrap_or_default())),
        fault: side.fault,
        fault_number,
        driver_message: side.driver_message.clone(),
        bad_address: side.bad_address,
        grid: side.grid,
        block_size: side.block_size,
        block: side.block,
        thread: side.thread,
        guilty: side.guilty.clone(),
        suspects: side.suspects.clone(),
        suspect_addresses: side.suspect_addresses.iter().filter_map(suspect_address).collect(),
        addresses_may_be_later: side.addresses_may_be_later,
        certainty: side.certainty,
        evidence,
        has_caveat: side.evidence.iter().flat_map(|evidence| &evidence.caveats).any(is_doubt),
        rule,
        copy: side.copy.as_ref().map(gpu_causes::copy),
        waits,
        exited,
        tensors: Vec::new(),
    }
}

fn suspect_address(&(block, thread, address): &([u32; 3], [u32; 3], PartialAddress)) -> Option<SuspectAddress> {
    let address = match address {
        PartialAddress::Whole(whole) => format!("{whole:#x}"),
        PartialAddress::HighHalf(start) => format!("{:#x}????????", start.wrapping_add(1 << 31) >> 32),
        PartialAddress::LowHalf(low) => format!("0x????????{low:08x}"),
        PartialAddress::Nothing => return None,
    };
    Some(SuspectAddress { block, thread, address })
}

/// The others only say how an address was had.
fn is_doubt(caveat: &Caveat) -> bool {
    !matches!(caveat, Caveat::LowHalfOverwritten | Caveat::HighHalfOverwritten | Caveat::Recalled)
}
