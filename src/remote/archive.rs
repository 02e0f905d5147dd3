//! From fetched bytes to files of manifests. The bytes alone tell whether they are a tar archive.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read},
};

use flate2::read::MultiGzDecoder;

use crate::{
    content::{File, is_kustomization, is_manifest_name, only_listed_files},
    manifest::{Invalid, MAX_BYTES, is_gzip},
    util::text::some_of,
};

const TAR_MAGIC: std::ops::Range<usize> = 257..263;
/// Each is parsed, and YAML aliases can make that slow however small it is.
const MAX_KUSTOMIZATIONS: usize = 200;

/// Collects the files under one path, from any number of layers. Nothing is written to disk.
pub struct Unpacker<'a> {
    name: &'a str,
    path: String,
    room: u64,
    /// By their paths. That of a file which came on its own is empty.
    files: BTreeMap<String, Vec<Vec<u8>>>,
    top_level: BTreeSet<String>,
}

impl<'a> Unpacker<'a> {
    pub fn new(name: &'a str, path: &str) -> Result<Self, Invalid> {
        let path = normalized(path.trim_start_matches('/'))?;
        Ok(Self { name, path, room: MAX_BYTES as u64, files: BTreeMap::new(), top_level: BTreeSet::new() })
    }

    /// `title` is the name of the blob, which counts only if it is no archive.
    pub fn add(&mut self, blob: &[u8], title: Option<&str>) -> Result<(), Invalid> {
        let mut start = Vec::new();
        unzipped(blob).take(TAR_MAGIC.end as u64).read_to_end(&mut start).map_err(damaged)?;
        if matches!(start.get(TAR_MAGIC), Some(b"ustar\0" | b"ustar ")) && start.contains(&0) {
            let mut archive = tar::Archive::new(unzipped(blob).take(self.room + 1));
            let result = self.add_entries(&mut archive);
            self.room = archive.into_inner().limit().checked_sub(1).ok_or_else(too_large)?;
            return result;
        }
        let path = normalized(title.unwrap_or_default())?;
        if title.is_none() && !self.path.is_empty() {
            return Err(Invalid::new("it is one file and no archive, so it has no path inside"));
        }
        if title.is_none() || self.selects(&path) {
            self.room = self.room.checked_sub(blob.len() as u64).ok_or_else(too_large)?;
            self.files.entry(path).or_default().push(blob.into());
        }
        Ok(())
    }

    fn add_entries(&mut self, archive: &mut tar::Archive<impl Read>) -> Result<(), Invalid> {
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let path = normalized(&String::from_utf8_lossy(&entry.path_bytes()))?;
            let kind = entry.header().entry_type();
            if kind.is_dir() || kind.is_pax_global_extensions() || !self.selects(&path) {
                continue;
            }
            if !kind.is_file() {
                return Err(Invalid::new(format!("{path} is a link or another special file, which is not followed")));
            }
            let mut bytes = Vec::new();
            if entry.read_to_end(&mut bytes).map_err(damaged)? as u64 != entry.size() {
                return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
            }
            // As when it is unpacked, a later entry takes the place of an earlier one.
            self.files.insert(path, vec![bytes]);
        }
        Ok(())
    }

    /// In a folder, hidden files and those with other extensions are left out.
    fn selects(&mut self, path: &str) -> bool {
        self.top_level.extend(path.split('/').next().map(String::from));
        let inside = if self.path.is_empty() { Some(path) } else { path.strip_prefix(&format!("{}/", self.path)) };
        let is_visible = |inside: &str| !inside.split('/').any(|part| part.starts_with('.'));
        path == self.path || (inside.is_some_and(is_visible) && (is_manifest_name(path) || is_kustomization(path)))
    }

    pub fn finish(mut self) -> Result<Vec<File>, Invalid> {
        let kustomizations: Vec<_> = self.files.extract_if(.., |path, _| is_kustomization(path)).collect();
        if kustomizations.len() > MAX_KUSTOMIZATIONS {
            return Err(Invalid::too_large(format!("it has more than {MAX_KUSTOMIZATIONS} kustomization files")));
        }
        for (path, bytes) in kustomizations {
            let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
            let inside = self.files.range(folder.to_owned()..).map_while(|(path, _)| path.strip_prefix(folder));
            let listed = only_listed_files(&bytes.concat());
            if listed.is_none_or(|listed| !listed.iter().eq(inside)) {
                return Err(Invalid::new(format!(
                    "{path} does more than list all the files beside it, or is over 256 KiB; build it first, or name each file as a path"
                )));
            }
        }
        if self.files.is_empty() {
            let under = if self.path.is_empty() { String::new() } else { format!(" under {}", self.path) };
            let top_level = some_of(self.top_level.iter(), 5);
            return Err(Invalid::new(format!("it has no YAML or JSON file{under}; its top level has {top_level}")));
        }
        let name = |path: &str| if path.is_empty() { self.name.into() } else { format!("{}, file {path}", self.name) };
        let files = self.files.into_iter().flat_map(|(path, all)| all.into_iter().map(move |it| (path.clone(), it)));
        Ok(files.map(|(path, bytes)| File { name: name(&path), bytes, salt: None }).collect())
    }
}

fn unzipped(blob: &[u8]) -> Box<dyn Read + '_> {
    if is_gzip(blob) { Box::new(MultiGzDecoder::new(blob)) } else { Box::new(blob) }
}

fn normalized(path: &str) -> Result<String, Invalid> {
    const MAX_PATH_BYTES: usize = 4096;
    if path.len() > MAX_PATH_BYTES {
        return Err(Invalid::too_large(format!("a path is longer than {MAX_PATH_BYTES} bytes")));
    }
    if path.starts_with('/') || path.split(['/', '\\']).any(|part| part == "..") {
        return Err(Invalid::new(format!("the path {path:?} leads outside the archive")));
    }
    Ok(path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"))
}

fn damaged(error: io::Error) -> Invalid {
    Invalid::new(format!("the archive is damaged: {error}"))
}

fn too_large() -> Invalid {
    Invalid::too_large("it is larger than 64 MiB unpacked")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};
    use proptest::prelude::*;

    use super::*;

    /// A text that starts with `>` makes a link.
    fn tar(files: &[(&str, &str)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for (path, text) in files {
            let mut header = tar::Header::new_ustar();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_entry_type(if text.starts_with('>') { tar::EntryType::Symlink } else { tar::EntryType::file() });
            header.set_size(text.len() as u64);
            header.set_cksum();
            builder.append(&header, text.as_bytes()).unwrap();
        }
        builder.into_inner().unwrap()
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    }

    fn unpack(blob: &[u8], path: &str) -> Result<Vec<File>, Invalid> {
        let mut unpacker = Unpacker::new("a", path)?;
        unpacker.add(blob, None)?;
        unpacker.finish()
    }

    #[test]
    fn the_manifests_under_the_path_are_read_and_anything_doubtful_is_refused() {
        let tree = [("./base/a.yaml", "a"), ("base/._a.yaml", "?"), ("base/README", "r"), ("base2/deep/b.JSON", "b")];
        let listed = [("a.yaml", "a"), ("kustomization.yaml", "resources: [./a.yaml]")];
        let rows: [(&[_], _, _); 12] = [
            (&tree, "", Ok("a b")),
            (&tree, "./base/", Ok("a")),
            (&tree, "base/README", Ok("r")),
            (&tree, "bass", Err("no YAML or JSON file under bass; its top level has base, base2")),
            (&tree, "../base", Err("leads outside")),
            (&[("x/../../a.txt", "a")], "", Err("leads outside")),
            (&[("/etc/a.yaml", "a")], "", Err("leads outside")),
            (&[("a.yaml", ">/etc/passwd")], "", Err("is a link")),
            (&[("a.yaml", "old"), ("a.yaml", "new")], "", Ok("new")),
            (&listed, "", Ok("a")),
            (&[listed[0], listed[1], ("b.yaml", "b")], "", Err("does more than list")),
            (
                &[listed[0], ("kustomization.yaml", "{resources: [a.yaml], namespace: x}")],
                "",
                Err("does more than list"),
            ),
        ];
        for (files, path, expected) in rows {
            for blob in [tar(files), gzip(&tar(files))] {
                let texts = |files: Vec<File>| files.iter().map(|it| it.bytes.clone()).collect::<Vec<_>>().join(&b' ');
                match (unpack(&blob, path).map(texts), expected) {
                    (Ok(texts), Ok(expected)) => assert_eq!(texts, expected.as_bytes()),
                    (Err(invalid), Err(words)) => assert!(invalid.message.contains(words), "{invalid}"),
                    (other, _) => panic!("{files:?} {path}: {other:?}"),
                }
            }
        }
    }

    #[test]
    fn an_archive_that_is_cut_short_or_unpacks_too_far_is_refused() {
        let whole = tar(&[("a.yaml", &"a".repeat(2000))]);
        assert!(unpack(&whole[..1500], "").is_err_and(|invalid| invalid.message.contains("damaged")));
        let mut unpacker = Unpacker { room: 1000, ..Unpacker::new("a", "").unwrap() };
        assert!(unpacker.add(&gzip(&whole), None).is_err_and(|invalid| invalid.message.contains("64 MiB")));
    }

    #[test]
    fn kustomization_files_cannot_take_long_to_read() {
        let long = format!("resources: [a.yaml] # {}", "x".repeat(256 << 10));
        assert!(unpack(&tar(&[("a.yaml", "a"), ("kustomization.yaml", &long)]), "").is_err());
        let paths: Vec<_> = (0..201).map(|number| format!("{number}/kustomization.yaml")).collect();
        let many = tar(&paths.iter().map(|path| (path.as_str(), "resources: []")).collect::<Vec<_>>());
        assert!(unpack(&many, "").is_err_and(|invalid| invalid.message.contains("more than 200 kustomization")));
    }

    proptest! {
        #[test]
        fn every_file_comes_out_as_it_went_in(
            files in proptest::collection::btree_map("([a-c]{1,2}/){0,2}[a-c]\\.yaml", "[a-z é]{0,600}", 1..6),
        ) {
            let entries: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
            let unpacked = unpack(&gzip(&tar(&entries)), "").unwrap();
            prop_assert!(unpacked.iter().map(|file| &file.bytes[..]).eq(files.values().map(String::as_bytes)));
        }

        #[test]
        fn no_file_has_a_path_outside_the_archive(path in "[./\\\\a]{0,8}a\\.yaml") {
            for file in unpack(&tar(&[(&path, "a")]), "").unwrap_or_default() {
                let path = file.name.strip_prefix("a, file ").unwrap();
                prop_assert!(path.split('/').all(|part| !matches!(part, "" | "." | "..")), "{}", path);
            }
        }
    }
}
