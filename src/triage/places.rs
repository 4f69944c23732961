//! Compares where the threads of two snapshots are, and allows for chance.

use std::collections::BTreeMap;

use crate::report::Report;
use crate::report::signature::{Activity, RestingPlace};

/// How many places that have no equal are matched by chance. More than that make two snapshots differ.
const MATCHED_PLACES: usize = 256;

pub struct Places {
    by_key: BTreeMap<String, Place>,
    /// Without a GPU dump, any kernel may have been running.
    knows_gpu: bool,
}

struct Place {
    rest: RestingPlace,
    /// The index of the first thread there.
    thread: usize,
    /// A GPU's threads count once for each kernel.
    count: u64,
}

impl Places {
    pub fn of(report: &Report) -> Self {
        let mut places = BTreeMap::new();
        for (thread, rest) in RestingPlace::all(report) {
            let place = places.entry(rest.key.clone()).or_insert(Place { rest, thread, count: 0 });
            place.count = if place.is_gpu() { 1 } else { place.count + 1 };
        }
        Self { by_key: places, knows_gpu: report.crash.gpu.is_some() }
    }

    /// Whether these differ only by chance, and by further host threads, as a first rank with a server or a logger does.
    pub fn include(&self, usual: &Self) -> bool {
        let mut spare: Vec<_> = self.beyond(usual).collect();
        let is_matched = |(index, (place, mut missing)): (usize, (&Place, u64))| {
            for (_, count) in spare.iter_mut().filter(|(own, _)| may_be_at(&own.rest, &place.rest)) {
                let taken = missing.min(*count);
                (missing, *count) = (missing - taken, *count - taken);
            }
            missing == 0 && index < MATCHED_PLACES
        };
        usual.beyond(self).enumerate().all(is_matched) && !spare.iter().any(|(place, _)| place.is_gpu())
    }

    fn comparable_with(&self, other: &Self) -> impl Iterator<Item = (&String, &Place)> {
        self.by_key.iter().filter(|(_, place)| other.knows_gpu || !place.is_gpu())
    }

    /// The places that have more threads here, and how many more.
    fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Place, u64)> {
        let there = |key| other.by_key.get(key).map_or(0, |place: &Place| place.count);
        let more = self.comparable_with(other).map(move |(key, place)| (place, place.count.saturating_sub(there(key))));
        more.filter(|&(_, count)| count > 0)
    }

    /// The places where `other` has no thread.
    fn apart<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Place> {
        self.comparable_with(other).filter(|(key, _)| !other.by_key.contains_key(*key)).map(|(_, place)| place)
    }

    /// The index of a thread that sets these apart, and if its innermost own frame does not, the first frame that does.
    pub fn difference_from(&self, other: &Self) -> Option<(usize, Option<usize>)> {
        let others: Vec<_> = other.apart(self).take(MATCHED_PLACES).map(|place| &place.rest).collect();
        let is_chance = |place: &Place| others.iter().any(|other| may_be_at(&place.rest, other));
        let place = self.apart(other).min_by_key(|place| (is_chance(place), place.thread))?;
        let frames = &place.rest.frames;
        let shared = others.iter().map(|other| shared(frames.iter(), other.frames.iter())).max();
        Some((place.thread, shared.filter(|&count| count > 0).and_then(|count| Some(frames.get(count)?.0))))
    }
}

impl Place {
    fn is_gpu(&self) -> bool {
        self.rest.activity == Activity::OnGpu
    }
}

fn shared<'a>(a: impl Iterator<Item = &'a (usize, String)>, b: impl Iterator<Item = &'a (usize, String)>) -> usize {
    a.zip(b).take_while(|((_, a), (_, b))| a == b).count()
}

/// Whether a thread may be in the same loop as the usual one, and was only caught at another instant.
fn may_be_at(own: &RestingPlace, usual: &RestingPlace) -> bool {
    let callers = shared(own.frames.iter().rev(), usual.frames.iter().rev());
    // The loop makes the call itself, or through one helper. A thread's first function calls too much to tell by.
    let waits_in_loop =
        |waiting: &RestingPlace| callers == waiting.frames.len() || callers + 1 == waiting.frames.len() && callers > 1;
    match (own.activity, usual.activity) {
        (Activity::Running, Activity::Running) => true,
        (Activity::Pausing | Activity::Waiting, Activity::Running) => waits_in_loop(own),
        (Activity::Running, Activity::Pausing) => waits_in_loop(usual),
        _ => false,
    }
}
