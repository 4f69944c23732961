//! Tells known crashes from new ones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Group, Novelty, Site, Status, saved};
use crate::dump::unpack::UnpackOptions;
use crate::error::{Error, Result};
use crate::report::migration::signature_today;
use crate::report::signature::was_interrupted;
use crate::report::{Crash, Frame, Report, Role};

/// The groups of earlier reports.
#[derive(Default)]
pub struct Baseline {
    pub paths: Vec<PathBuf>,
    by_signature: BTreeMap<String, Vec<Group>>,
    /// What those that rest on a recorded launch would be without it.
    unrecorded: BTreeSet<String>,
}

impl Baseline {
    pub fn read(paths: &[PathBuf], options: UnpackOptions) -> Result<Self> {
        let mut by_signature: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in paths {
            let refuse = |what| {
                let start = "start an empty one with `cudacore run --output FILE.json -- true`";
                Error::in_file(path, format!("{what}; name a JSON report of `batch` or `run`, or {start}"))
            };
            if path != "-" && path.try_exists().is_ok_and(|exists| !exists) {
                return Err(refuse("no such file"));
            }
            for group in saved::read(path, options)?.ok_or_else(|| refuse("is not a report"))?.groups {
                // Its places are those of the frame that was blamed then.
                let today = Some(signature_today(&group.example)).filter(|today| *today != group.signature);
                if let Some(today) = today.filter(|_| !group.example.threads.is_empty()) {
                    by_signature.entry(today).or_default().push(Group { places: Vec::new(), ..group.clone() });
                }
                by_signature.entry(group.signature.clone()).or_default().push(group);
            }
        }
        let examples = by_signature.values().flatten().map(|group: &Group| &group.example);
        let unrecorded = examples.filter_map(|example| example.crash.unrecorded_signature.clone()).collect();
        Ok(Self { paths: paths.to_owned(), by_signature, unrecorded })
    }

    /// The known places that may be on the same line. Without debug info on either side, the signature is all there is.
    fn on_line_of<'a>(&'a self, signature: &str, site: &'a Site) -> impl Iterator<Item = &'a Site> {
        let has_lines = site.has_sure_line() && self.places(signature).any(Site::has_sure_line);
        self.places(signature).filter(move |known| !has_lines || known.is_same_line(site))
    }

    fn places<'a>(&'a self, signature: &str) -> impl Iterator<Item = &'a Site> + use<'a> {
        self.by_signature.get(signature).into_iter().flatten().flat_map(|group| &group.places)
    }

    pub(super) fn status_of(&self, signature: &str, site: &Site) -> Status {
        let is_known = self.by_signature.contains_key(signature)
            && (self.places(signature).next().is_none()
                || self.on_line_of(signature, site).any(|known| known.may_have_same_message(site)));
        if is_known { Status::Known } else { Status::New }
    }

    /// For a new place of a known signature.
    fn novelty_of(&self, signature: &str, site: &Site) -> Novelty {
        if self.on_line_of(signature, site).next().is_some() {
            Novelty::OtherMessage
        } else if site.text.is_some() && self.places(signature).all(|known| known.text.is_some()) {
            Novelty::OtherLine
        } else {
            Novelty::PerhapsSourceMissing
        }
    }

    /// Whether it is a known bug of which only one side has a record. Their lines cannot be compared then.
    fn knows_apart_from_record(&self, group: &Group) -> bool {
        !self.by_signature.contains_key(&group.signature)
            && match &group.example.crash.unrecorded_signature {
                Some(unrecorded) => self.by_signature.contains_key(unrecorded),
                None => self.unrecorded.contains(&group.signature),
            }
    }

    pub(super) fn judge(&self, group: &mut Group) {
        if self.knows_apart_from_record(group) {
            group.places.iter_mut().for_each(|site| site.status = Status::Known);
            (group.status, group.new_because) = (Status::Known, None);
            return;
        }
        group.places.iter_mut().for_each(|site| site.status = self.status_of(&group.signature, site));
        (group.status, group.new_because) = if !self.by_signature.contains_key(&group.signature) {
            let known = self.by_signature.values().flatten();
            (Status::New, known.filter_map(|known| lack_of_debug_files(group, known)).min())
        } else if let Some(new) = group.places.iter().find(|site| site.status == Status::New) {
            (Status::New, Some(self.novelty_of(&group.signature, new)))
        } else {
            (Status::Known, None)
        };
    }
}

/// Whether a crash may have another signature than a known one only because one of them was read without its files.
fn lack_of_debug_files(group: &Group, known: &Group) -> Option<Novelty> {
    let (now, before) = (&group.example, &known.example);
    // A baseline that was trimmed to its signatures can hold anything.
    if before.threads.is_empty() {
        let is_trimmed = before.crash.cause.is_none();
        return (is_trimmed && lacks_lines(now)).then_some(Novelty::PerhapsDebugFilesMissing);
    }
    if !may_be_same_cause(&now.crash, &before.crash) {
        return None;
    }
    match (lacks_lines(now), lacks_lines(before)) {
        (true, false) => match is_at_place_of(now, before) {
            Some(true) => Some(Novelty::DebugFilesMissing),
            Some(false) if known.count == 1 && group.count == 1 => None,
            _ => Some(Novelty::PerhapsDebugFilesMissing),
        },
        (false, true) => (is_at_place_of(before, now) == Some(true)).then_some(Novelty::BaselineLackedDebugFiles),
        (true, true) if lacks_name(now) && !lacks_name(before) => match is_at_place_of(now, before) {
            Some(true) => Some(Novelty::DebugFilesMissing),
            _ => Some(Novelty::PerhapsDebugFilesMissing),
        },
        _ => None,
    }
}

/// The frames from the verdict's place outward.
fn outward(report: &Report) -> &[Frame] {
    let first = report.crash.location.as_ref().map_or(0, |place| place.frame);
    report.blamed().and_then(|thread| thread.frames.get(first..)).unwrap_or_default()
}

fn lacks_lines(report: &Report) -> bool {
    outward(report).first().is_some_and(|frame| frame.file.is_none())
}

fn lacks_name(report: &Report) -> bool {
    outward(report).first().is_some_and(|frame| frame.function.is_none())
}

/// A trap's or an assert's text may need the files too, so only two texts that differ tell causes apart.
fn may_be_same_cause(a: &Crash, b: &Crash) -> bool {
    let text = |crash: &Crash| {
        let assert = crash.assert.as_ref().and_then(|assert| assert.expression.clone());
        let trap = || crash.trap.as_ref().map(|trap| trap.message.clone());
        assert.or_else(trap).or_else(|| Some(crash.exception.as_ref()?.type_name.clone()))
    };
    let end = |crash: &Crash| match &crash.gpu {
        _ if was_interrupted(crash) => None,
        Some(gpu) => Some((None, gpu.fault, gpu.kernel.clone())),
        None => Some((crash.signal.clone(), None, None)),
    };
    end(a) == end(b) && text(a).zip(text(b)).is_none_or(|(a, b)| a == b)
}

/// Whether `bare` went through the instructions on which the signature of `full` rests. Only one build can tell.
fn is_at_place_of(bare: &Report, full: &Report) -> Option<bool> {
    let frames = outward(full);
    let signed = &frames[..=frames.iter().position(|frame| frame.role != Role::CheckHelper)?];
    let module = signed[0].module.as_ref()?;
    let build = |report: &Report| {
        let image = report.modules.iter().find(|image| image.path.rsplit('/').next() == Some(module))?;
        image.build_id.clone()
    };
    if was_interrupted(&full.crash) || build(bare)? != build(full)? {
        return None;
    }
    let offsets = |frames: &[Frame]| {
        let in_module = frames.iter().filter(|frame| frame.module.as_ref() == Some(module));
        let mut offsets: Vec<_> = in_module.map(|frame| frame.offset.clone()).collect();
        offsets.dedup();
        offsets
    };
    let (own, wanted) = (offsets(&bare.blamed()?.frames), offsets(signed));
    let inner = offsets(&full.blamed()?.frames);
    Some(own.first() == inner.first() && wanted.iter().all(|offset| own.contains(offset)))
}
