//! Why a thread is blamed.

use indicatif::BinaryBytes;

use super::{Statement, say};
use crate::diagnose::{ActiveLanes, AddressFlaw, Caveat, Evidence, Offset, Rule, ThreadRule};
use crate::plural::counted;

pub fn thread_rule(rule: ThreadRule) -> Statement {
    match rule {
        ThreadRule::TookSignal => say("took_signal", "the core lists it first, as the thread that took the signal"),
        ThreadRule::FirstInSnapshot => say("first_in_snapshot", "no thread failed, and the core lists this one first"),
        ThreadRule::PassedSignalOn => {
            say("passed_signal_on", "it faulted, and its handler sent the signal that another thread took")
        }
        ThreadRule::InsideGpuCall => say(
            "inside_gpu_call",
            "the GPU runtime's own thread aborted, and this is the first of the program's that had called that runtime",
        ),
        ThreadRule::MainThread => {
            say("main_thread", "the GPU runtime's own thread aborted after its dump, so the main thread is shown")
        }
        ThreadRule::Deadlocked => say("deadlocked", "it is the oldest of the threads that wait for each other"),
        ThreadRule::FailedOnGpu => {
            say("failed_on_gpu", "it is the first guilty or suspected thread that the GPU stopped")
        }
        ThreadRule::SmallestGpuGroup => say(
            "smallest_gpu_group",
            "no GPU thread shows a fault, so it stands for the smallest group, with those that run before those that wait",
        ),
    }
}

pub fn evidence(evidence: &Evidence) -> Statement {
    let Statement { code, text } = rule(&evidence.rule);
    let start = if evidence.stack_exhausted { "the stack pointer is past the end of the stack, and " } else { "" };
    let caveats: String = evidence.caveats.iter().map(|&each| format!("; {}", caveat(each))).collect();
    say(code, format!("{start}{text}{caveats}"))
}

fn rule(rule: &Rule) -> Statement {
    match rule {
        Rule::InAssertHandler => say("in_assert_handler", "stopped in the assert's handler"),
        Rule::AtTrap => say("at_trap", "stopped by the trap instruction"),
        Rule::StackCheckFailed => say("stack_check_failed", "the function's own check of the stack pointer failed"),
        Rule::RanInstruction => say("ran_instruction", "these threads ran the instruction"),
        Rule::OnlyLaneThatRan => say("only_lane_that_ran", "no other thread of the warp ran the faulting instruction"),
        Rule::OnlyRemainingLane => {
            say("only_remaining_lane", "the warp's other threads have exited or did not run the faulting instruction")
        }
        Rule::ElectedLane => {
            say("elected_lane", "one thread issues the copy for its warp, and the GPU elects the first")
        }
        Rule::HoldsUpOthers => say("holds_up_others", "the threads that are shown first hold up the others"),
        Rule::SeveralIssuedCopies => say(
            "several_issued_copies",
            "each of these threads issued a copy here, and the GPU does not record whose faulted",
        ),
        Rule::SameAddressInAll => {
            say("same_address_in_all", "all threads that ran the instruction used the same address")
        }
        Rule::BadAddress { flaw, several } => {
            let Statement { code, text } = address_flaw(flaw);
            say(code, format!("{} address {text}", if *several { "the first one's" } else { "its" }))
        }
        Rule::AllActiveLanes(lanes) => say("all_active_lanes", format!("the instruction ran with {}", active(*lanes))),
        Rule::OnlyActiveLanes(lanes) => say("only_active_lanes", format!("the stop came with just {}", active(*lanes))),
        Rule::GuiltyThreadExited => {
            say("guilty_thread_exited", "the guilty thread had exited by the time that the GPU was stopped")
        }
        Rule::NoRemainingLaneRan => say(
            "no_remaining_lane_ran",
            "no remaining thread of the warp ran the faulting instruction, so the guilty one has exited",
        ),
        Rule::InstructionNotRecorded => say(
            "instruction_not_recorded",
            "the GPU did not record the faulting instruction; the line is where the warp stopped, some way after it",
        ),
        Rule::InstructionNotDecoded => say(
            "instruction_not_decoded",
            "the dump marks the whole warp, and the faulting instruction cannot be decoded",
        ),
        Rule::NotAMemoryAccess => say(
            "not_a_memory_access",
            "the dump marks the whole warp, and the faulting instruction is no plain load, store or atomic",
        ),
        Rule::UnknownWhichRan => {
            say("unknown_which_ran", "the dump does not show which of these threads ran the instruction")
        }
        Rule::NoAddressStandsOut => say("no_address_stands_out", "no thread's address stands out"),
        Rule::AddressRegistersMissing => {
            say("address_registers_missing", "the dump lacks the registers of the address")
        }
        Rule::AddressOverwritten(registers) => say(
            "address_overwritten",
            format!(
                "the address was in {}, which may have been overwritten before the warp was stopped",
                registers.join(" and ")
            ),
        ),
        Rule::AddressPartlyOverwritten => say(
            "address_partly_overwritten",
            "part of the address has been overwritten, and what is left proves no thread guilty",
        ),
        Rule::NoActiveLane => say("no_active_lane", "no lane was active when the wave stopped"),
        Rule::OnlyWaveRecorded(lanes) => say(
            "only_wave_recorded",
            format!("the GPU records the wave but not the lane; the stop came with {}", active(*lanes)),
        ),
        Rule::OnlyDriverRecorded => {
            say("only_driver_recorded", "the driver recorded the error, but no wave in the dump shows it")
        }
    }
}

fn active(ActiveLanes { lanes, waves, exec }: ActiveLanes) -> String {
    let in_first = if waves > 1 { " in the first" } else { "" };
    format!("{} active in {} (EXEC {exec:#x}{in_first})", counted(lanes, "lane"), counted(waves, "wave"))
}

fn caveat(caveat: Caveat) -> String {
    match caveat {
        Caveat::LowHalfOverwritten => "the address's low half has been overwritten".to_owned(),
        Caveat::HighHalfOverwritten => "the address's high half has been overwritten".to_owned(),
        Caveat::OthersMayBeBad(count) => format!("{count} more in the warp may be bad too"),
        Caveat::OthersMayNotHaveRun(count) => {
            format!("{count} more in the warp hold bad addresses, with no sign that they used them")
        }
        Caveat::MayHaveExited => "it can also be a thread of the warp that has exited".to_owned(),
        Caveat::MayBeLaterTurn => "the address may be that of a later turn of the loop".to_owned(),
        Caveat::Recalled => "an overwritten operand was read again from memory, or from another warp".to_owned(),
        Caveat::OddestFirst(count) => {
            format!("as a hunch, the list starts with the {} whose address is oddest", counted(count as u64, "thread"))
        }
        Caveat::UnexplainedWarps(count) => {
            format!("in {} that faulted here no thread can be named", counted(count, "more warp"))
        }
        Caveat::DispatchNotInDump => "the launch's packet is not in the dump, so lanes have no thread index".to_owned(),
        Caveat::BlockNotRecorded => "their workgroup was not recorded (run with HSA_ENABLE_DEBUG=1)".to_owned(),
    }
}

/// Completes "its address …".
fn address_flaw(flaw: &AddressFlaw) -> Statement {
    match *flaw {
        AddressFlaw::Null => say("null", "is null"),
        AddressFlaw::NearNull => say("near_null", "is an offset from a null pointer"),
        AddressFlaw::OutsideAddressSpace => say("outside_address_space", "lies outside the GPU's address space"),
        AddressFlaw::Misaligned { width } => say("misaligned", format!("is not a multiple of {width}")),
        AddressFlaw::InForbiddenWindow => say(
            "in_forbidden_window",
            "lies in the window onto shared or local memory, which this instruction cannot use",
        ),
        AddressFlaw::BetweenBlocks => {
            say("between_blocks", "lies in the window onto shared memory, but in no block's part of it")
        }
        AddressFlaw::AloneInSharedWindow => {
            say("alone_in_shared_window", "lies in the window onto shared memory, unlike the other lanes'")
        }
        AddressFlaw::NoSuchRank { offset, rank, blocks } => say(
            "no_such_rank",
            format!("names offset {offset:#x} in the block of rank {rank}, in a cluster of {blocks}"),
        ),
        AddressFlaw::PastSharedMemory { size } => {
            say("past_shared_memory", format!("lies outside the block's shared memory, which ends at {size:#x}"))
        }
        AddressFlaw::OutsideAnySharedMemory => say("outside_shared_memory", "lies outside any block's shared memory"),
        AddressFlaw::IfShared(ref flaw) => {
            say("bad_if_shared", format!("{}, if it is a shared one like the other lanes'", address_flaw(flaw).text))
        }
        AddressFlaw::OutsideStack => say("outside_stack", "lies outside the thread's stack"),
        AddressFlaw::PastConstantBank { bank, size } => {
            say("past_constant_bank", format!("lies outside constant bank {bank}, which ends at {size:#x}"))
        }
        AddressFlaw::NotInProcess => say("not_in_process", "lies where the process has no mapping"),
        AddressFlaw::InHostMemory => say("in_host_memory", "lies in one mapping of host memory, like all in the warp"),
        AddressFlaw::SameLostOperands => say(
            "same_lost_operands",
            "is lost, but lies in one page with all others in doubt, which loaded the same operands",
        ),
        AddressFlaw::OnlyPageInDoubt => {
            say("only_page_in_doubt", "lies in the only page that the wave has used outside the device's memory")
        }
        AddressFlaw::InFreedMemory => say("in_freed_memory", "lies in memory that was freed before the launch"),
        AddressFlaw::OutsideAllocation => say("outside_allocation", "lies in no allocation, unlike its pointer"),
        AddressFlaw::NotInDump => {
            say("not_in_dump", "lies in none of the memory that the dump holds, unlike its pointer")
        }
        AddressFlaw::BeyondDriverMemory(how_far) => {
            say("beyond_driver_memory", format!("{}, and the driver's own memory lies between them", offset(how_far)))
        }
        AddressFlaw::FarFromBase(how_far) => say("far_from_pointers", offset(how_far)),
        AddressFlaw::Overflowed(how_far) => {
            say("overflowed", format!("{}, because its index overflowed", offset(how_far)))
        }
        AddressFlaw::FarthestFromBase(how_far) => say(
            "farthest_from_base",
            format!(
                "{}; the others in doubt are nearer to it, so they can be bad only if this one is",
                offset(how_far)
            ),
        ),
        AddressFlaw::WarpInUnmappedPage(start) => say(
            "warp_in_unmapped_page",
            format!("lies in the 2 MiB from {start}, like all in the warp, so nothing is mapped there"),
        ),
        AddressFlaw::OthersCleared(count) => say(
            "others_cleared",
            format!("is left when the {} shown to be good are set aside", counted(count as u64, "lane")),
        ),
    }
}

fn offset(Offset { bytes, is_exact, is_before, base }: Offset) -> String {
    let (bound, side) = (if is_exact { "" } else { "at least " }, if is_before { "before" } else { "past" });
    format!("is {bound}{} {side} {base}, the pointer that it was made from", BinaryBytes(bytes))
}
