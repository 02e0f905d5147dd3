use std::{
    env,
    fs::File,
    io::{self, Write},
    path::Path,
    thread,
};

/// The YAML of a real install, from `$BUNDLE_CORPUS/<name>.yaml.gz`. If that is unset, says that the test is skipped.
pub fn corpus(name: &str) -> Option<String> {
    let Some(folder) = env::var_os("BUNDLE_CORPUS").filter(|folder| !folder.is_empty()) else {
        let notice = format!("SKIPPED {}: BUNDLE_CORPUS is not set\n", thread::current().name().unwrap_or(name));
        // Unlike `eprintln!`, this is shown for a test that passes.
        io::stderr().write_all(notice.as_bytes()).unwrap();
        return None;
    };
    let path = Path::new(&folder).join(format!("{name}.yaml.gz"));
    let file = File::open(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    Some(io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap())
}
