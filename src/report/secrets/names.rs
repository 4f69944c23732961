//! Which names look like those of secrets. In the jobs that we see, most tokens and keys are a model's, and no secret.

/// How surely a name is a secret's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    None,
    /// A setting such as `--metric-key`. It is masked unless its value is plain words.
    Possible,
    /// Other things are called that too, such as a `token`. Its text is masked, and its numbers are not.
    Likely,
    Certain,
}

/// Settings are flags and environment variables, where few keys are a map's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Named {
    Setting,
    Variable,
}

/// A word may also end in one, as in `PGPASSWORD`.
const CERTAIN: [&str; 9] =
    ["password", "passwd", "passphrase", "passcode", "secret", "apikey", "privatekey", "accesskey", "secretkey"];
const LIKELY: [&str; 12] = [
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "cred",
    "credential",
    "creds",
    "dsn",
    "jwt",
    "pw",
    "sshpass",
    "webhook",
];
/// Before `key`, `token` or `pass`, these make it a credential.
const ISSUERS: [&str; 34] = [
    "access",
    "account",
    "admin",
    "aes",
    "api",
    "app",
    "auth",
    "aws",
    "bearer",
    "client",
    "db",
    "deploy",
    "encryption",
    "github",
    "gitlab",
    "hf",
    "hmac",
    "hub",
    "licence",
    "license",
    "master",
    "oauth",
    "openai",
    "priv",
    "private",
    "refresh",
    "root",
    "service",
    "session",
    "signing",
    "smtp",
    "ssh",
    "user",
    "wandb",
];
/// Before `key` or `token`, these make it data.
const DATA: [&str; 40] = [
    "bos",
    "cache",
    "cls",
    "cur",
    "current",
    "draft",
    "end",
    "eos",
    "eot",
    "first",
    "foreign",
    "generated",
    "hash",
    "image",
    "input",
    "json",
    "label",
    "last",
    "mask",
    "max",
    "min",
    "new",
    "next",
    "num",
    "output",
    "pad",
    "per",
    "predicted",
    "prev",
    "primary",
    "public",
    "sampled",
    "sep",
    "sort",
    "special",
    "start",
    "stop",
    "target",
    "text",
    "unk",
];
/// A name that ends in one of these is about a secret, and does not hold it.
const ABOUT: [&str; 32] = [
    "budget", "count", "dir", "enabled", "env", "file", "filename", "format", "id", "ids", "idx", "index", "indices",
    "kind", "len", "length", "limit", "method", "mode", "name", "offset", "path", "pos", "prompt", "provider",
    "required", "size", "sock", "stdin", "text", "timeout", "type",
];

pub fn secrecy(name: &str, named: Named) -> Secrecy {
    let words = words(name);
    let Some(last) = words.last().filter(|last| !ABOUT.contains(&last.as_str())) else { return Secrecy::None };
    let is_setting = named == Named::Setting;
    let of_word = |(index, word): (usize, &String)| {
        let has_before = |kinds: &[&str]| words[..index].iter().any(|before| kinds.contains(&before.as_str()));
        let singular = word.strip_suffix('s').unwrap_or(word);
        let is_issued = index > 0 && ISSUERS.contains(&words[index - 1].as_str());
        let is_last_of_several = index > 0 && word == last;
        match word.as_str() {
            _ if CERTAIN.iter().any(|end| singular.ends_with(end)) => Secrecy::Certain,
            "key" | "keys" | "token" | "pass" | "pwd" if is_issued && !has_before(&DATA) => Secrecy::Certain,
            "tokens" if is_issued => Secrecy::Likely,
            "key" if is_setting && word == last && !has_before(&DATA) => Secrecy::Possible,
            "pass" if is_setting && index == 0 && word == last => Secrecy::Possible,
            "pass" | "pat" | "pwd" if is_setting && is_last_of_several => Secrecy::Likely,
            // The shell's `PWD` is a folder.
            "pwd" if name != "PWD" => Secrecy::Likely,
            _ if word.ends_with("token") && !has_before(&DATA) => Secrecy::Likely,
            _ if LIKELY.contains(&word.as_str()) || LIKELY.contains(&singular) => Secrecy::Likely,
            _ => Secrecy::None,
        }
    };
    words.iter().enumerate().map(of_word).max().unwrap_or(Secrecy::None)
}

impl Secrecy {
    /// Whether a name of this secrecy hides that value.
    pub fn hides(self, value: &str) -> bool {
        match self {
            Self::None => false,
            Self::Possible => !is_plain_words(value) && !is_path(value),
            Self::Likely => !is_path(value),
            Self::Certain => true,
        }
    }
}

pub fn is_plain_words(text: &str) -> bool {
    const LONGEST_WORD: usize = 15;
    let is_word = |word: &str| word.len() <= LONGEST_WORD && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    text.split([' ', '_', '-', '/']).all(is_word)
}

/// A key in base64 can start with a slash too.
pub fn is_path(text: &str) -> bool {
    text.starts_with('/') && (text.contains('.') || text == text.to_ascii_lowercase())
}

/// Whether a flag is a switch, so that the word after it is not its value.
pub fn is_switch(flag: &str) -> bool {
    const VERBS: [&str; 9] = ["ask", "disable", "enable", "no", "show", "skip", "use", "with", "without"];
    words(flag).first().is_some_and(|first| VERBS.contains(&first.as_str()))
}

/// `hfAPIKey2` has `hf`, `api` and `key`.
fn words(name: &str) -> Vec<String> {
    let (bytes, mut spaced) = (name.as_bytes(), String::new());
    for (index, &byte) in bytes.iter().enumerate() {
        let follows_lowercase = index > 0 && bytes[index - 1].is_ascii_lowercase();
        let precedes_lowercase = bytes.get(index + 1).is_some_and(u8::is_ascii_lowercase);
        if byte.is_ascii_uppercase() && (follows_lowercase || precedes_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if byte.is_ascii_alphabetic() { byte.to_ascii_lowercase().into() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_all(names: &str, named: Named, is_secret: bool) {
        for name in names.split_whitespace() {
            assert_eq!(secrecy(name, named) != Secrecy::None, is_secret, "{name}");
        }
    }

    #[test]
    fn credentials_are_told_from_a_models_tokens_and_keys() {
        let secret = "HF_TOKEN AWS_SECRET_ACCESS_KEY WANDB_API_KEY PGPASSWORD MYSQL_PWD DB_PASS STRIPE_KEY GH_PAT \
            TOKEN_RO HF_TOKEN_2 SENTRY_DSN --api-key --hf_token --password --key --auth Authorization X-Api-Key";
        assert_all(secret, Named::Setting, true);
        let plain = "PWD OLDPWD PATH SSH_AUTH_SOCK TOKENIZERS_PARALLELISM HF_TOKEN_PATH MAX_TOKENS CACHE_KEY AUTHOR \
            KEYTIMEOUT --max-new-tokens --eos-token --tokenizer --password-file --input-key --max-token";
        assert_all(plain, Named::Setting, false);
        assert_all("token apiKey hfAPIKey m_password db_pwd client_secret credentials api_key_", Named::Variable, true);
        let plain = "key keys tokens token_id next_token key_cache query_key forward_pass pat password_len secretary";
        assert_all(plain, Named::Variable, false);
    }
}
