//! From a bundle's entries to its root causes, and what waits behind each.

use std::{cmp::Reverse, collections::HashMap};

use crate::{
    api::{Entry, Reason, State},
    manifest::ObjectId,
};

/// Below this, a chain of waits is listed flat.
const DEEPEST: usize = 6;

#[derive(Debug)]
pub struct Branch<'a> {
    pub entry: &'a Entry,
    pub behind: Vec<Branch<'a>>,
}

#[derive(Debug)]
pub struct Cause<'a> {
    /// What the entries wait for, if that is not one of the bundle's unfinished objects: a webhook, say.
    pub outside: Option<&'a str>,
    /// With `outside`, the entries that wait for it. Without, entries in one state for one reason.
    pub branches: Vec<Branch<'a>>,
}

impl Branch<'_> {
    pub fn size(&self) -> usize {
        1 + self.behind.iter().map(Self::size).sum::<usize>()
    }
}

impl<'a> Cause<'a> {
    pub fn size(&self) -> usize {
        self.branches.iter().map(Branch::size).sum()
    }

    pub fn first(&self) -> &'a Entry {
        self.branches[0].entry
    }

    /// How many objects are held up by it, apart from those that are the cause.
    fn holds_up(&self) -> usize {
        self.size() - if self.outside.is_some() { 0 } else { self.branches.len() }
    }
}

/// Failures first, and then whatever holds up the most. Every unfinished entry is in exactly one.
pub fn causes(entries: &[Entry]) -> Vec<Cause<'_>> {
    let open: Vec<_> = entries.iter().filter(|entry| !entry.state.is_done()).collect();
    let by_name: HashMap<_, _> =
        open.iter().enumerate().map(|(index, entry)| (ObjectId::from(*entry).to_string(), index)).collect();
    let parent = |index: usize| by_name.get(open[index].waiting_for.as_deref()?).copied();
    let mut forest = Forest { open: &open, children: vec![Vec::new(); open.len()], placed: vec![false; open.len()] };
    for (child, parent) in (0..open.len()).filter_map(|index| Some((index, parent(index)?))) {
        forest.children[parent].push(child);
    }

    let (roots, others): (Vec<_>, Vec<_>) = (0..open.len()).partition(|&index| parent(index).is_none());
    let mut causes = Vec::<Cause>::new();
    let mut alike = HashMap::new();
    // Of the others, only entries that wait for each other in a circle are still unplaced when they are reached.
    for index in roots.into_iter().chain(others) {
        let Some(branch) = forest.take(index, 0) else { continue };
        let entry = branch.entry;
        let outside = if parent(index).is_none() { entry.waiting_for.as_deref() } else { None };
        let likeness = outside.ok_or((entry.state, &entry.reason, &entry.message));
        let position = *alike.entry(likeness).or_insert(causes.len());
        if position == causes.len() {
            causes.push(Cause { outside, branches: Vec::new() });
        }
        causes[position].branches.push(branch);
    }
    for cause in causes.iter_mut() {
        largest_first(&mut cause.branches);
    }
    causes.sort_by_cached_key(|cause| {
        let entry = cause.first();
        let is_under_way = entry.operators_reason() == Some(Reason::Applying);
        (entry.state != State::Failed, is_under_way, Reverse((cause.holds_up(), cause.size())))
    });
    causes
}

fn largest_first(branches: &mut [Branch]) {
    branches.sort_by_cached_key(|branch| Reverse(branch.size()));
}

struct Forest<'a, 'o> {
    open: &'o [&'a Entry],
    children: Vec<Vec<usize>>,
    placed: Vec<bool>,
}

impl<'a> Forest<'a, '_> {
    fn take(&mut self, index: usize, depth: usize) -> Option<Branch<'a>> {
        if std::mem::replace(&mut self.placed[index], true) {
            return None;
        }
        let mut waiting = std::mem::take(&mut self.children[index]);
        let mut behind = Vec::new();
        let mut next = 0;
        while let Some(&child) = waiting.get(next) {
            if depth >= DEEPEST {
                waiting.append(&mut self.children[child]);
            }
            behind.extend(self.take(child, depth + 1));
            next += 1;
        }
        largest_first(&mut behind);
        Some(Branch { entry: self.open[index], behind })
    }
}
