//! The bytes that content is read from.

/// A file on disk, or one key of a source.
pub struct File {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Set for a Secret source. See `Input::salt`.
    pub salt: Option<String>,
}

/// The files behind one item of `manifestsFrom`, or behind one `-f` or `-k`.
pub struct FileSet {
    pub name: String,
    pub files: Vec<File>,
    /// An empty source, folder or pipe is more often an accident than a wish to prune what it held.
    pub may_be_empty: bool,
}
