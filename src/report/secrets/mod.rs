//! Keeps secrets out of reports, which people post. `docs/secrets.md` has the rules.

mod fields;
mod learning;
mod names;
mod patterns;
mod tree;

use std::collections::{BTreeSet, HashSet};

pub use tree::{Masker, value_text};

use names::{Secrecy, is_path, is_plain_words};
use patterns::{SHORTEST, Span};

const MASK: &str = "<masked>";
/// Any run of this many bytes of a known secret is masked, so a copy that is cut or split is too.
const WINDOW: usize = 10;

/// The secrets of one process, as far as they are known. With none it still masks what looks like one.
#[derive(Clone, Default)]
pub struct Secrets {
    values: BTreeSet<String>,
    windows: HashSet<[u8; WINDOW]>,
    /// The dump lacks the environment, so any random word may be one of its secrets.
    lacks_environment: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A message, a command line or the content of a string.
    Prose,
    /// Source code, or a value's text. Only its literals and comments can be secrets.
    Code,
}

impl Secrets {
    /// From now on it is masked wherever it appears, unless it is an everyday value.
    fn add(&mut self, value: &str, secrecy: Secrecy) {
        const SWITCHES: [&str; 7] = ["true", "false", "none", "null", "enabled", "disabled", "default"];
        let value = value.trim();
        let is_everyday = is_plain_words(value) || value.parse::<i64>().is_ok();
        let least = if secrecy == Secrecy::Certain || !is_everyday { SHORTEST } else { 2 * SHORTEST };
        let is_switch = SWITCHES.iter().any(|switch| switch.eq_ignore_ascii_case(value));
        if secrecy.hides(value) && value.len() >= least && !is_path(value) && !is_switch && !value.contains(MASK) {
            self.windows.extend(value.as_bytes().array_windows::<WINDOW>());
            self.values.insert(value.to_owned());
        }
    }

    /// `is_cut` says that more text follows, so that its end may be the start of a secret.
    fn known_spans(&self, text: &str, is_cut: bool) -> Vec<Span> {
        let windows = text.as_bytes().array_windows::<WINDOW>().enumerate().take_while(|_| !self.windows.is_empty());
        let known = windows.filter(|(_, window)| self.windows.contains(*window));
        let mut spans: Vec<_> = known.map(|(start, _)| start..start + WINDOW).collect();
        for start in 0..text.len() {
            // A short secret counts only as a whole word.
            let is_edge = |at: usize| !text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
            let Some(rest) = text.get(start..).filter(|_| !self.values.is_empty()) else { continue };
            if start == 0 || is_edge(start - 1) {
                let is_short_one = |&length: &usize| rest.get(..length).is_some_and(|word| self.values.contains(word));
                let lengths = (SHORTEST..WINDOW).filter(|length| is_edge(start + length)).filter(is_short_one);
                spans.extend(lengths.map(|length| start..start + length));
            }
            if is_cut && (SHORTEST..WINDOW).contains(&rest.len()) {
                let next = self.values.range(rest.to_owned()..).next();
                spans.extend(next.filter(|value| value.starts_with(rest)).map(|_| start..text.len()));
            }
        }
        spans
    }

    fn spans(&self, text: &str, kind: Kind, is_cut: bool) -> Vec<Span> {
        let mut spans = self.known_spans(text, is_cut);
        let whole = 0..text.len();
        let prose = if kind == Kind::Prose { vec![whole] } else { patterns::prose_in_code(text) };
        // After a name that is inside a literal, that literal's end looks like the start of another.
        let is_in_prose = |span: &Span| {
            prose.get(prose.partition_point(|it| it.end <= span.start)).is_some_and(|it| it.start <= span.start)
        };
        spans.extend(patterns::anywhere(text).chain(patterns::of_literals(text).filter(is_in_prose)));
        spans.extend(patterns::of_numbers(text).take_while(|_| kind == Kind::Code));
        spans.extend(patterns::in_cut_url(text).filter(|_| is_cut));
        for prose in prose {
            let settings = patterns::of_settings(&text[prose.clone()]).map(|(span, _)| span);
            spans.extend(settings.map(|span| prose.start + span.start..prose.start + span.end));
        }
        spans
    }

    fn mask(&self, text: &mut String, kind: Kind) {
        let (kept, is_cut) = text.strip_suffix('…').map_or((&text[..], false), |kept| (kept, true));
        let spans = self.spans(kept, kind, is_cut);
        replace(text, spans);
    }

    /// For paths and our own sentences, in which only a known secret can be.
    fn mask_known(&self, text: &mut String) {
        replace(text, self.known_spans(text, false));
    }
}

/// In order, with those that touch as one.
fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| !span.is_empty());
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, first| {
        let touches = later.start <= first.end;
        if touches {
            first.end = first.end.max(later.end);
        }
        touches
    });
    spans
}

/// Line breaks stay, so that source keeps its numbers.
fn replace(text: &mut String, spans: Vec<Span>) {
    let whole = |span: Span| text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    let (mut output, mut end) = (String::new(), 0);
    for span in merged(spans.into_iter().map(whole).collect()) {
        output.extend([&text[end..span.start], MASK]);
        output.extend(text[span.clone()].matches('\n'));
        end = span.end;
    }
    if end > 0 {
        *text = output + &text[end..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each case has its secrets between `«` and `»`.
    #[track_caller]
    fn assert_masks(secrets: &Secrets, kind: Kind, cases: &[&str]) {
        for case in cases {
            let parts = case.split(['«', '»']).enumerate();
            let expected: String = parts.map(|(index, part)| if index % 2 == 1 { MASK } else { part }).collect();
            let mut text = case.replace(['«', '»'], "");
            for _ in 0..2 {
                secrets.mask(&mut text, kind);
                assert_eq!(text, expected);
            }
        }
    }

    #[test]
    fn prose_loses_the_values_of_secret_names_and_nothing_else() {
        let cases = [
            "serve --api-key=«k1» --token «abc» --max-tokens 128 --use-auth-token a.py --password --fast",
            "bash -c HF_TOKEN=«x9» train.py hub.password='«two words»' --tokenizer gpt2",
            "pg://ann:«p@ss»@db:5432/x pg://ann:«p/w»@db https://h:8080/a@b git@h:r.git ssh://git@h/r redis://:«pw»@h",
            "https://«0123456789abcdef0123456789»@h/r https://h/v1?api_key=«k2»&limit=5",
            r#"{"user": "ann", "password": "«hunter2»"} Authorization: Basic «YW5uOnB3»"#,
            "invalid token: «a1b2c3d4» at token=17, token: 50257, key=name, token==0",
            "got «hf_AbCdEfGhIjKlMnOpQrStUvWxYz01234567» in hf_download_file_with_retries_and_backoff",
            "api_key:\t«a1b2c3d4» <password>«hunter2»</password> --pass «Xy12» --metric_key eval_loss --prompt-key text",
            r#"{\"password\": \"«hunter2»\"} --user me:«hunter2» --proxy me:«hunter2»@proxy:80 -v a:b image@sha256:1f"#,
            "sk-learn-pipeline-version-two then https://ann:«hunt»…",
            "-----BEGIN PRIVATE KEY-----«MIIE»-----END PRIVATE KEY-----",
        ];
        assert_masks(&Secrets::default(), Kind::Prose, &cases);
    }

    #[test]
    fn code_loses_only_literals() {
        let cases = [
            r#"const char *api_key = "«k\"123»", *name = "model";"#,
            r#"char password[16] = "«hunter2»"; std::string secret{"«abcd»"};"#,
            "#define DB_PASS \"«hunter2»\"\nauto token =\n  std::string(\"«abcdef»\");",
            r#"setenv("HF_TOKEN", "«abcdef»", 1); if (!strcmp(password, "«abcdef»")) puts("welcome");"#,
            r#"let api_key: &str = "«abcdef»"; os.environ['WANDB_API_KEY'] = '«abcdef»'"#,
            r#"login(token="«abcdef»", repo="model") // password=«hunter2»"#,
            r#"token=next(p); key = "name"; token = getenv("HF_TOKEN"); printf("token=%s\n", token);"#,
            r#"assert(token != 0 && "token id past the vocabulary"); if (token == EOS) fail("too late");"#,
            "long password = «918273645»; int token = 50257;",
            r#"{user = 0x10 "ann", password = 0x20 "«hunter2»", host = "localhost"}"#,
        ];
        assert_masks(&Secrets::default(), Kind::Code, &cases);
    }

    #[test]
    fn a_known_secret_is_masked_wherever_any_telling_part_of_it_stands() {
        let variables =
            ["A_TOKEN=wörld-0123456789", "DB_PASS=s3same", "USE_AUTH=true", "URL=pg://u:letmein@h", "USER=ann"];
        let secrets = Secrets::of_environment(variables);
        let cases = [
            "x«wörld-0123456789»y «-012345678» «s3same», s3sames «letmein» true ann",
            "cut at «wörl»…",
            "but wörl is no part that tells",
        ];
        assert_masks(&secrets, Kind::Prose, &cases);
    }

    #[test]
    fn a_short_value_of_a_likely_name_is_masked_unless_it_is_a_word_or_a_number() {
        let secrets = Secrets::of_environment(["CI_TOKEN=ab12cd", "A_TOKEN=world", "B_TOKEN=50257"]);
        assert_masks(&secrets, Kind::Prose, &["sent «ab12cd» to the world 50257 times"]);
    }

    #[test]
    fn no_text_makes_it_fail_or_lose_a_line() {
        let pieces =
            ["token", "--key", "://", "Bearer ", "=", ": ", "@", "\"", "\\", "[", "# ", "ééé", "…", "\n", "s3same"];
        let secrets = Secrets::of_environment(["DB_PASS=s3same", "A_KEY=éééééé"]);
        for number in 0..pieces.len().pow(4) {
            let text: String = (0..4).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]).collect();
            let mut masked = text.clone();
            secrets.mask(&mut masked, if number % 2 == 0 { Kind::Prose } else { Kind::Code });
            assert_eq!(masked.matches('\n').count(), text.matches('\n').count(), "{text}");
        }
    }
}
