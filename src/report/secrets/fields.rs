//! Masks a finished report, which may be a saved one.

use super::names::{Named, Secrecy, secrecy};
use super::{Kind, Secrets, patterns, replace};
use crate::report::{Crash, Form, FoundValue, Frame, Report, Role, Warning};

impl Secrets {
    /// Signatures are made before this, and names and paths from debug info are left as they are.
    pub fn mask_report(&self, report: &mut Report) {
        let mut secrets = self.clone();
        if let Some(process) = &mut report.process {
            secrets.learn_prose(&process.command);
            process.test.iter_mut().chain([&mut process.command]).for_each(|text| secrets.mask_data(text));
        }
        secrets.mask_crash(&mut report.crash);
        for thread in &mut report.threads {
            thread.frames.iter_mut().for_each(|frame| secrets.mask_frame(frame));
            secrets.mask_warnings(&mut thread.warnings);
        }
        secrets.mask_values(&mut report.values);
        let instructions = report.disassembly.iter_mut().flat_map(|code| &mut code.instructions);
        instructions.flat_map(|instruction| &mut instruction.source).for_each(|line| secrets.mask_code(line));
        secrets.mask_warnings(&mut report.warnings);
        let images = report.modules.iter_mut();
        let images =
            images.flat_map(|image| [&mut image.path].into_iter().chain(&mut image.file).chain(&mut image.debug_file));
        images.for_each(|path| secrets.mask_known(path));
        for search in report.explanation.iter_mut().flat_map(|explanation| &mut explanation.files) {
            let tried = search.tried.iter_mut().map(|file| &mut file.path);
            tried.chain([&mut search.wanted]).for_each(|path| secrets.mask_known(path));
        }
    }

    /// Text that the process made while it ran.
    pub fn mask_data(&self, text: &mut String) {
        if self.lacks_environment {
            replace(text, patterns::random_words(text).collect());
        }
        self.mask(text, Kind::Prose);
    }

    pub fn mask_code(&self, code: &mut String) {
        self.mask(code, Kind::Code);
    }

    pub fn mask_warnings(&self, warnings: &mut [Warning]) {
        warnings.iter_mut().for_each(|warning| self.mask_known(&mut warning.message));
    }

    pub fn mask_values(&self, values: &mut [FoundValue]) {
        values.iter_mut().flat_map(|found| [&mut found.path, &mut found.value]).for_each(|text| self.mask_code(text));
    }

    fn mask_crash(&self, crash: &mut Crash) {
        let what = crash.exception.as_mut().and_then(|thrown| thrown.what.as_mut());
        let what = what.or(crash.panic.as_mut().and_then(|panic| panic.message.as_mut()));
        let has_what = what.is_some();
        what.into_iter().for_each(|what| self.mask_data(what));
        match &mut crash.assert {
            Some(assert) if assert.is_message => {
                let texts = assert.expression.iter_mut().chain(crash.why.iter_mut().map(|why| &mut why.text));
                texts.chain([&mut crash.summary]).for_each(|text| self.mask_data(text));
            }
            Some(assert) => {
                let texts = assert.expression.iter_mut().chain(&mut assert.candidates);
                texts.chain([&mut crash.summary]).for_each(|code| self.mask_code(code));
            }
            None if has_what => self.mask_data(&mut crash.summary),
            None => self.mask(&mut crash.summary, Kind::Prose),
        }
        let trap = crash.trap.iter_mut().flat_map(|trap| [&mut trap.category, &mut trap.message]);
        trap.chain(&mut crash.notes).for_each(|text| self.mask(text, Kind::Prose));
        self.mask_source(crash);
    }

    pub fn mask_source(&self, crash: &mut Crash) {
        let of_calls = crash
            .python
            .iter_mut()
            .map(|call| &mut call.source)
            .chain(crash.launch.iter_mut().map(|it| &mut it.source));
        for excerpt in crash.source.iter_mut().chain(of_calls.flatten()) {
            // A literal may stand on the line after its name.
            let mut code = excerpt.lines.join("\n");
            self.mask_code(&mut code);
            excerpt.lines.iter_mut().zip(code.split('\n')).for_each(|(line, masked)| masked.clone_into(line));
        }
    }

    fn mask_frame(&self, frame: &mut Frame) {
        let message = frame.function.as_mut().filter(|_| frame.role == Role::TrapMessage);
        message.into_iter().for_each(|message| self.mask(message, Kind::Prose));
        for variable in frame.variables.iter_mut().filter(|it| matches!(it.form, Form::String | Form::Aggregate)) {
            let of_name = secrecy(&variable.name, Named::Variable);
            if of_name != Secrecy::None {
                let mut strings = patterns::prose_in_code(&variable.value);
                strings.retain(|span| of_name.hides(&variable.value[span.clone()]));
                replace(&mut variable.value, strings);
            }
            self.mask_code(&mut variable.value);
        }
    }
}
