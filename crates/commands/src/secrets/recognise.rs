//! Telling a secret by its name and its looks. Masking an ordinary word would garble what agents read, so both count.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use baton_transcript::Secrets;

/// The parts of a variable's value that are secret.
pub fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let mut secrets = Vec::new();
    if let Some(secret) = secret_in(name, value) {
        secrets.push(secret);
        // Tools show a key of several lines a line at a time. In a `.env` file its line breaks may be written `\n`.
        let lines = secret.lines().flat_map(|line| line.split("\\n")).map(str::trim);
        secrets.extend(lines.filter(|line| *line != secret && looks_random(line)));
    }
    secrets.extend(settings(value).filter_map(|(name, value)| secret_in(name, value)));
    secrets
}

/// Each `name=value` in a connection string, a query or a list of options.
fn settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    // Between semicolons, a password may hold the other separators.
    let separators: &[char] = if text.contains(';') { &[';'] } else { &['?', '&', ',', ' ', '\n'] };
    let pairs = text.split(separators).filter_map(|setting| setting.split_once('='));
    pairs.map(|(name, value)| (name.trim(), value.trim_matches(['"', '\''])))
}

fn secret_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let value = value.trim();
    if value.len() < Secrets::LEAST_BYTES {
        return None;
    }
    if let Some(secret) = secret_in_url(value) {
        return Some(secret);
    }
    let name = name.to_ascii_uppercase();
    if value.contains("://") && !value.starts_with('{') {
        // Only these addresses are themselves the permission to use them.
        let is_secret =
            (name.contains("WEBHOOK") || name.ends_with("DSN")) && value.split(['/', '@']).any(looks_random);
        return is_secret.then_some(value);
    }
    // A key is also what a cache or a store looks things up by.
    if !is_secret_name(&name) || is_path(value) || (name.ends_with("KEY") && is_label(value)) {
        return None;
    }
    let value = ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
    value.split_whitespace().any(looks_random).then_some(value)
}

fn is_secret_name(name: &str) -> bool {
    /// These may end a longer word, as in `PGPASSWORD`.
    const ENDINGS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL"];
    const WORDS: &[&str] = &["PASS", "PW", "PWD", "PAT", "AUTH", "AUTHORIZATION", "JWT", "COOKIE", "SALT", "CREDS"];
    /// As the last word, these say that the variable is only about a secret.
    const ABOUT: &[&str] = &["FILE", "PATH", "DIR", "NAME", "ID", "ARN", "SOCK", "HOST", "DOMAIN", "USER", "MODEL"];
    let words: Vec<_> = name.split(|character: char| !character.is_ascii_alphabetic()).collect();
    let names_secret = |word: &&str| {
        let singular = word.strip_suffix('S').unwrap_or(word);
        WORDS.contains(word) || ENDINGS.iter().any(|ending| singular.ends_with(ending))
    };
    let is_about_one = words.last().is_some_and(|last| ABOUT.contains(last))
        && !name.ends_with("SECRET_ID")
        && !name.ends_with("ACCESS_KEY_ID");
    let is_public = words.iter().any(|word| matches!(*word, "PUBLIC" | "PUBLISHABLE"));
    words.iter().any(names_secret) && !is_about_one && !is_public
}

/// The password, or a token in the user's place. A password too short to mask alone is taken with what precedes it.
fn secret_in_url(value: &str) -> Option<&str> {
    let (scheme, rest) = value.split_once("://")?;
    let (credentials, _) = rest.split(char::is_whitespace).next()?.rsplit_once('@')?;
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    if user.contains('/') {
        return None;
    }
    let with_start = &value[..scheme.len() + "://".len() + credentials.len()];
    let is_short_jumble = is_mixed(password) && !password.starts_with('$') && !password.contains('/');
    [password, user].into_iter().find(|part| looks_random(part)).or(is_short_jumble.then_some(with_start))
}

/// A random key can start with a slash too.
fn is_path(value: &str) -> bool {
    let top = || Path::new(value).components().take(2).collect::<PathBuf>();
    ["~/", "./", "../"].iter().any(|start| value.starts_with(start)) || (value.starts_with('/') && top().exists())
}

/// Words and versions, joined as in `linux-x64-node20`.
fn is_label(value: &str) -> bool {
    let parts: Vec<_> = value.split(['-', '_', '/', '.', ':']).collect();
    let is_plain =
        |part: &&str| part.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !is_mixed(part) && !is_long_jumble(part);
    let is_word = |part: &&str| {
        let letters = part.trim_end_matches(|character: char| character.is_ascii_digit());
        let is_hex = letters.bytes().all(|byte| byte.is_ascii_hexdigit());
        letters.len() >= 4 && letters.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) && !is_hex
    };
    parts.len() >= 3 && parts.iter().all(is_plain) && parts.iter().any(is_word)
}

fn looks_random(text: &str) -> bool {
    let is_reference = text.starts_with("${") || text.starts_with("$(");
    let mut runs = text.split(|character: char| !character.is_ascii_alphanumeric());
    text.len() >= Secrets::LEAST_BYTES && !is_reference && (is_mixed(text) || runs.any(is_long_jumble))
}

/// Words keep to one sort of character for a while.
fn is_mixed(text: &str) -> bool {
    let is_switch = |pair: &&[u8]| {
        let is_alphanumeric = pair.iter().all(u8::is_ascii_alphanumeric);
        let to_capital = pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        is_alphanumeric && (to_capital || pair[0].is_ascii_digit() != pair[1].is_ascii_digit())
    };
    text.as_bytes().windows(2).filter(is_switch).count() >= 3
}

/// Words are short, and a third of their letters or more are vowels.
fn is_long_jumble(run: &str) -> bool {
    const PLACEHOLDERS: [&str; 4] = ["password", "secret", "example", "change"];
    const LONGEST_WORD_BYTES: usize = 20;
    let run = run.to_ascii_lowercase();
    let is_varied = run.len() >= Secrets::LEAST_BYTES && run.bytes().collect::<HashSet<_>>().len() >= 8;
    let is_word = run.len() <= LONGEST_WORD_BYTES && run.matches(['a', 'e', 'i', 'o', 'u']).count() * 3 >= run.len();
    is_varied && !is_word && !PLACEHOLDERS.iter().any(|word| run.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_recognised() {
        let whole = [
            ("GITHUB_TOKEN", "h3Jq8vTz1Wm5Kd9X"),
            ("AWS_SECRET_ACCESS_KEY", "/k2Lp9+Qw7Zr4Xn1/Vb6Ty3"),
            ("PGPASSWORD", "qzkxvbnmwrtphgfd"),
            ("npm_config__authToken", "7f3a9c1e-4b2d-48e6-a0c5-91d7e3b8f264"),
            ("SIGNING_KEY_2", "-----BEGIN KEY-----\nh3Jq8vTz1Wm5Kd9X\n-----END KEY-----"),
            ("API_KEY", "live-west-h3Jq8vTz1Wm5"),
            ("API_KEY", "abcd1234-12ab-4cd5-ab12-123456abcdef"),
            ("DB_PW", "horse7-staple4-lamp9"),
            ("CHAT_WEBHOOK_URL", "https://chat.example/hooks/h3Jq8vTz1Wm5Kd9X"),
        ];
        for (name, value) in whole {
            assert_eq!(secret_in(name, value), Some(value), "{name}");
        }
        assert_eq!(secret_in("DATABASE_URL", "postgres://app:h3Jq8vTz1Wm5@db/app"), Some("h3Jq8vTz1Wm5"));
        assert_eq!(secret_in("QUEUE", "amqp://app:h3Jq8vT@mq"), Some("amqp://app:h3Jq8vT"));
    }

    #[test]
    fn each_random_line_of_a_key_is_a_secret_too() {
        for line_break in ["\n", "\r\n", "\\n"] {
            let key = ["-----BEGIN KEY-----", "h3Jq8vTz1Wm5", "k2Lp9+Qw7Zr4X", "-----END KEY-----"].join(line_break);
            assert_eq!(secrets_in("PRIVATE_KEY", &key), [key.as_str(), "h3Jq8vTz1Wm5", "k2Lp9+Qw7Zr4X"]);
        }
    }

    #[test]
    fn a_setting_inside_a_value_is_judged_by_its_own_name() {
        for (value, secret) in [
            ("Protocol=https;AccountName=a1b2c3d4e5f6;AccountKey=h3Jq8vTz1Wm5==", "h3Jq8vTz1Wm5=="),
            ("Server=db; Pwd=h3Jq,8vT&z1Wm5;", "h3Jq,8vT&z1Wm5"),
            ("jdbc:postgresql://db/app?user=app&password=h3Jq8vTz1Wm5&ssl=true", "h3Jq8vTz1Wm5"),
            ("host=db password='h3Jq8vTz1Wm5' port=5432", "h3Jq8vTz1Wm5"),
        ] {
            assert_eq!(secrets_in("STORE", value), [secret]);
        }
    }

    #[test]
    fn ordinary_values_are_not() {
        let ordinary = [
            ("POSTGRES_PASSWORD", "postgres"),
            ("POSTGRES_PASSWORD", "mysecretpassword"),
            ("ADMIN_PASSWORD", "administrator"),
            ("API_KEY", "your-api-key-goes-here"),
            ("API_KEY", "${OTHER_KEY_1a2b}"),
            ("DATABASE_URL", "postgres://postgres:postgres@localhost:5432/app"),
            ("GIT_COMMIT", "7f3a9c1e4b2d48e6a0c591d7e3b8f2647f3a9c1e"),
            ("GIT_AUTHOR_NAME", "h3Jq8vTz1Wm5Kd9X"),
            ("SSH_KEY", "/etc/keys/h3Jq8vTz1Wm5"),
            ("CACHE_KEY", "linux-x64-node20-v3"),
            ("S3_KEY", "uploads/2024q1/report_v2.csv"),
            ("PWD", "/tmp/h3Jq8vTz1Wm5"),
            ("JDBC_URL", "jdbc:postgresql://db/app?password=postgres&session=h3Jq8vTz1Wm5"),
            ("TOKEN_FILE", "keys/h3Jq8vTz1Wm5"),
            ("TOKEN_URL", "https://login.example/7f3a9c1e4b2d48e6/token"),
            ("STRIPE_PUBLISHABLE_KEY", "pk_h3Jq8vTz1Wm5Kd9X"),
        ];
        for (name, value) in ordinary {
            assert!(secrets_in(name, value).is_empty(), "{name}={value}");
        }
    }
}
