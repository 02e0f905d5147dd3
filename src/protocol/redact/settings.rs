//! Finds the passwords in a configuration file, which a message may quote without the rest of their line.

/// Most settings are ordinary words, so only those count that have one of these in their name.
const SECRET_NAMES: [&str; 7] = ["pass", "pwd", "secret", "token", "key", "auth", "credential"];

/// The values of the secret settings in YAML, JSON, TOML, INI or a `.env` file, and the passwords of its URLs.
pub fn passwords_in(file: &str) -> impl Iterator<Item = &str> {
    // A comma may separate two settings, or be part of a password.
    let settings = file.lines().chain(file.split(['\n', ',', ';', '{', '}']));
    settings.filter_map(secret_value).chain(file.split("://").skip(1).filter_map(password_of_url))
}

fn secret_value(setting: &str) -> Option<&str> {
    let (name, value) = setting.split_once([':', '='])?;
    let name = name.to_lowercase();
    let value = value.trim().trim_matches(['"', '\'']);
    SECRET_NAMES.iter().any(|word| name.contains(word)).then_some(value).filter(|value| !value.is_empty())
}

fn password_of_url(after_scheme: &str) -> Option<&str> {
    let authority = after_scheme.split(['/', ' ', '\n']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use crate::{
        manifest::ObjectId,
        protocol::redact::{Redactor, Secrets},
    };

    #[test]
    fn a_password_in_a_file_is_masked_and_its_other_settings_are_not() {
        let files = [
            "global:\n  level: warning\n  smtp_auth_password: hunter2-xyz\n",
            "LEVEL=warning\r\nDB_PASS='hunter2-xyz'\r\n",
            r#"{"level":"warning","auths":{"registry":{"password":"hunter2-xyz"}}}"#,
            "[db]\nlevel = \"warning\"\nurl = \"postgres://app:hunter2-xyz@db/shop\"\n",
        ];
        for file in files {
            let secret = serde_json::json!({"stringData": {"config": file}});
            let redactor = Redactor::of(Secrets::of_secret(&ObjectId::new("", "Secret", "shop", "s"), &secret));
            assert_eq!(redactor.mask("warning: hunter2-xyz is wrong"), "warning: *** is wrong", "{file}");
        }
    }
}
