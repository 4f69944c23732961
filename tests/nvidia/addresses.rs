//! Addresses that are less plainly bad than the real dumps', put into a real warp's registers.

use crate::blame;
use crate::dump_file::{DumpFile, LANES, REGISTERS, WARPS, number, put};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
/// Starts a 2 MiB block, and lies near the kernel's code.
const TABLE: u64 = 0x7f87_3be0_0000;

/// Where the driver puts the first `cudaMallocAsync`.
const POOL: u64 = 0x3_0200_0000;

/// The blame where each lane loads from `address(lane)`, which it has made from `pointer`.
fn blame_for(pointer: u64, address: impl Fn(u64) -> u64) -> String {
    // Its fault is `LDG.E R0, desc[UR4][R4.64]`, and R2 and R3 hold the pointer.
    let mut dump = DumpFile::read("global-lineinfo-light");
    dump.all(REGISTERS).for_each(|registers| put(&mut registers.contents, 8, 8, pointer));
    dump.all(REGISTERS).zip(0..).for_each(|(registers, lane)| put(&mut registers.contents, 16, 8, address(lane)));
    blame(&dump.show())
}

/// Lane 7 has `odd`, and the others walk along `TABLE`.
fn one_lane_at(odd: u64) -> String {
    blame_for(TABLE, |lane| if lane == 7 { odd } else { TABLE + 4 * lane })
}

#[test]
fn addresses_that_can_never_be_mapped_are_proof() {
    assert_eq!(one_lane_at(24), "proven 0/7");
    assert_eq!(one_lane_at(0xdead_beef_dead_bee0), "proven 0/7");
}

#[test]
fn the_one_lane_away_from_the_pointer_is_blamed() {
    for odd in [TABLE - 4, TABLE + 2 * MIB, TABLE + 400 * MIB, TABLE + 8 * GIB, TABLE & 0xffff_ffff] {
        assert_eq!(one_lane_at(odd), "inferred 0/7", "{odd:#x}");
    }
}

#[test]
fn a_warp_that_runs_off_the_end_is_blamed_from_there_on() {
    assert_eq!(blame_for(TABLE, |lane| TABLE + 2 * MIB - 80 + 4 * lane), "inferred 0/20-31");
    assert_eq!(blame_for(TABLE, |lane| TABLE + 8 * MIB - 4 + 4 * lane), "inferred 0/1-31");
}

#[test]
fn a_freed_or_host_pointer_is_bad_in_every_lane() {
    for pointer in [TABLE, 0x5607_a1e7_d100] {
        assert_eq!(blame_for(pointer, |lane| pointer + 4 * lane), "proven 0/0-31");
    }
}

#[test]
fn on_one_side_of_a_pointer_the_farthest_is_blamed() {
    assert_eq!(blame_for(TABLE, |lane| TABLE + if lane == 7 { 100 * MIB } else { lane * 3 * MIB }), "inferred 0/7");
    assert_eq!(blame_for(TABLE, |lane| TABLE - if lane == 7 { 100 * MIB } else { lane * 3 * MIB }), "inferred 0/7");
}

#[test]
fn with_addresses_on_both_sides_of_a_pointer_either_end_can_be_bad() {
    for table in [TABLE - 40 * GIB, POOL] {
        let address = |lane| match lane {
            7 => table + 30 * GIB,
            9 => table - 100 * MIB,
            _ => table,
        };
        assert_eq!(blame_for(table, address), "unknown 0/9 0/0-8 0/10-31", "{table:#x}");
    }
}

#[test]
fn a_null_that_may_not_have_been_used_does_not_hide_the_culprit() {
    // Lanes 0 to 7 hold null in R2 and R3, and their predicate is gone.
    let mut dump = DumpFile::read("predicated-lineinfo-light");
    let table = 0x7f8d_cfe0_0000;
    for (registers, lane) in dump.all(REGISTERS).zip(0..).skip(1) {
        put(&mut registers.contents, 8, 8, table + if lane == 20 { 8 * GIB } else { 4 * lane });
    }
    assert_eq!(blame(&dump.show()), "proven 0/20");
    // If its result does not show that lane 20 ran the load, no address is evidence.
    put(&mut dump.all(REGISTERS).nth(20).unwrap().contents, 0, 4, (-1f32).to_bits().into());
    assert_eq!(blame(&dump.show()), "unknown 0/8-31");
}

#[test]
fn a_load_in_a_loop_is_judged_by_its_last_turn() {
    // In nvdisasm's listing, `LDG.E R4, desc[UR6][R4.64]` at 0x1fd0 loads `table[R2:R3]`, and 0x2000 uses the result.
    let (kernel, table) = (0x7f8c_7f7a_0a00, 0x7f8c_71e0_0000);
    let mut dump = DumpFile::read("reduce-lineinfo-light");
    dump.rows(WARPS).filter(|warp| number(warp, 24, 4) != 0).for_each(|warp| put(warp, 0, 8, kernel + 0x1fd0));
    dump.rows(LANES).for_each(|lane| put(lane, 0, 8, kernel + 0x2000));
    for (registers, thread) in dump.all(REGISTERS).zip(0..) {
        let index = if thread == 70 { 100 * MIB } else { thread };
        put(&mut registers.contents, 8, 8, index);
        put(&mut registers.contents, 16, 8, (table + 4 * index) & !0xffff_ffff);
    }
    let report = dump.show();
    assert_eq!(blame(&report), "inferred 0/70");
    assert_eq!(report["crash"]["address"], format!("{:#x}", table + 400 * MIB));
}

#[test]
fn an_address_in_a_pool_is_not_held_to_a_pointer_outside_it() {
    let with_pool = |odd: u64| {
        blame_for(TABLE, move |lane| match lane {
            3 => POOL,
            7 => odd,
            _ => TABLE + lane * KIB,
        })
    };
    assert_eq!(with_pool(0), "proven 0/7");
    assert_eq!(with_pool(TABLE + 100 * GIB), "inferred 0/7");
    assert!(with_pool(TABLE - 400 * MIB).starts_with("unknown"));
}
