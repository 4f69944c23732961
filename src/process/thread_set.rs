//! Ranges of threads, as `--thread` takes them.

use std::ops::RangeInclusive;
use std::str::FromStr;

use super::ThreadId;
use crate::error::{Error, Result};

type Range = RangeInclusive<u32>;

const ALL: Range = 0..=u32::MAX;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ThreadSet {
    Host(Range),
    /// With no `grid`, of every launch.
    Gpu {
        grid: Option<u64>,
        block: [Range; 3],
        thread: [Range; 3],
    },
    Wave {
        wave: Range,
        lane: Range,
    },
    EveryGpuThread,
}

impl ThreadSet {
    pub const EVERY_HOST_THREAD: Self = Self::Host(ALL);

    /// Whether the text is meant as a range, and not as one thread's name.
    pub fn is_written(text: &str) -> bool {
        text.contains(['-', '*'])
    }

    pub fn is_on_gpu(&self) -> bool {
        !matches!(self, Self::Host(_))
    }

    pub fn contains(&self, id: ThreadId) -> bool {
        let hold =
            |ranges: &[Range; 3], position: [u32; 3]| ranges.iter().zip(position).all(|(it, at)| it.contains(&at));
        match (self, id) {
            (Self::Host(tids), ThreadId::Host(tid)) => tids.contains(&tid),
            (Self::Gpu { grid: launch, block: blocks, thread: threads }, ThreadId::Gpu { grid, block, thread }) => {
                launch.zip(grid).is_none_or(|(wanted, own)| wanted == own)
                    && hold(blocks, block)
                    && hold(threads, thread)
            }
            (Self::Wave { wave: waves, lane: lanes }, ThreadId::Wave { wave, lane }) => {
                waves.contains(&wave) && lanes.contains(&lane)
            }
            (Self::EveryGpuThread, id) => id.is_gpu(),
            _ => false,
        }
    }
}

fn range(text: &str) -> Option<Range> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let numbers = || Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty());
    if text.trim() == "*" { Some(ALL) } else { numbers() }
}

/// An axis that is left out is 0, but a lone `*` stands for all three.
fn axes(text: &str) -> Option<[Range; 3]> {
    let (mut written, rest) = (text.split(',').map(range), Some(if text == "*" { ALL } else { 0..=0 }));
    let axes = [written.next()??, written.next().unwrap_or(rest.clone())?, written.next().unwrap_or(rest)?];
    written.next().is_none().then_some(axes)
}

impl FromStr for ThreadSet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let gpu = || {
            let (grid, block, thread) = match text.strip_prefix("gpu:")?.split('/').collect::<Vec<_>>()[..] {
                ["*"] => return Some(Self::EveryGpuThread),
                [wave, lane] if wave.starts_with("wave") => {
                    return Some(Self::Wave {
                        wave: range(&wave[4..])?,
                        lane: range(lane.trim_start_matches("lane"))?,
                    });
                }
                [block, thread] => (None, block, thread),
                [grid, block, thread] => (Some(grid.strip_prefix("grid")?.parse().ok()?), block, thread),
                _ => return None,
            };
            Some(Self::Gpu { grid, block: axes(block)?, thread: axes(thread)? })
        };
        range(text).map(Self::Host).or_else(gpu).ok_or_else(|| {
            Error::new(format!(
                "`{text}` is no range of threads; write one as gpu:2/0-31, gpu:0-3/*, gpu:0/0-7,0-3 or 120-129"
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_the_threads_that_it_names() {
        for (set, inside, outside) in [
            ("gpu:2/0-31", "gpu:2/31", "gpu:2/0,1"),
            ("gpu:0-3/*", "gpu:grid4/3/7,1,2", "gpu:4/0"),
            ("gpu:grid1/*/0-7,2", "gpu:grid1/5,5/7,2", "gpu:grid2/5,5/7,2"),
            ("gpu:wave1/lane4-5", "gpu:wave1/lane5", "gpu:wave1/lane6"),
            ("gpu:*", "gpu:wave0/lane0", "12"),
            ("10-12", "12", "13"),
        ] {
            let set: ThreadSet = set.parse().unwrap();
            assert!(set.contains(inside.parse().unwrap()) && !set.contains(outside.parse().unwrap()), "{set:?}");
        }
        assert!(
            ["gpu:2/31-0", "gpu:0-3", "1-", "gpu:0/0,0,0,0-1"].iter().all(|text| text.parse::<ThreadSet>().is_err())
        );
    }
}
