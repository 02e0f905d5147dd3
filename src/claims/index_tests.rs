//! What the index tells one bundle about the others. All of them are in the namespace `shop`.

use super::*;
use crate::{
    api::{BundleKey, BundleStatus, Entry, Reason, State},
    engine::testing::{bundle, claims, config_map_id, identity},
};

fn key(name: &str) -> BundleKey {
    BundleKey::new("shop", name)
}

fn standing(generation: i64, version: u64, is_caught_up: bool) -> Standing {
    Standing { generation, version, claims: None, is_caught_up, plan: None }
}

#[test]
fn a_bundle_is_behind_from_its_first_unread_change_until_a_status_about_the_last_is_in_the_index() {
    let index = ClaimIndex::default();
    index.on_watched(claims("a", &[]), 1, 10);
    index.on_watched(claims("a", &[]), 2, 20);
    for too_early in [standing(1, 10, true), standing(2, 20, false), standing(2, 30, true)] {
        index.on_standing(&key("a"), too_early);
        assert!(index.is_caught_up_to(9) && !index.is_caught_up_to(10));
    }

    index.on_standing(&key("a"), Standing { claims: Some(claims("a", &[])), ..standing(2, 30, true) });
    index.on_watched(claims("a", &[]), 2, 35);
    assert!(index.is_caught_up_to(35));

    index.watched_up_to(40);
    index.on_standing(&key("a"), standing(2, 35, false));
    assert!(index.is_caught_up_to(39) && !index.is_caught_up_to(40));
}

#[test]
fn a_change_that_a_listing_shows_may_be_as_old_as_the_failure_of_the_watch() {
    for (has_failed, is_caught_up) in [(false, true), (true, false)] {
        let index = ClaimIndex::default();
        index.watched_up_to(10);
        if has_failed {
            index.watch_failed();
        }
        index.on_watched(claims("a", &[]), 2, 30);
        index.watched_up_to(30);
        assert_eq!(index.is_caught_up_to(20), is_caught_up, "{has_failed}");
    }
}

#[test]
fn the_newest_stored_version_counts_and_a_reply_does_not_bring_a_bundle_back() {
    let index = ClaimIndex::default();
    let listing = || claims("a", &[(config_map_id("x"), Stance::Wanted)]);
    index.on_watched(claims("a", &[]), 1, 10);
    index.on_standing(&key("a"), Standing { claims: Some(listing()), ..standing(1, 30, true) });
    index.on_watched(claims("a", &[]), 1, 20);
    assert_eq!(index.claimants(&config_map_id("x")).len(), 1);

    index.forget(&key("a"));
    index.on_standing(&key("a"), Standing { claims: Some(listing()), ..standing(1, 40, true) });
    assert!(index.claimants(&config_map_id("x")).is_empty());
}

#[test]
fn every_entry_is_a_claim_and_a_deleted_bundle_gives_up_all_of_them() {
    use Stance::*;
    let objects = State::ALL.map(|state| Entry { state, ..Entry::default() }).into();
    let status = BundleStatus { objects, ..BundleStatus::default() };
    let stances = |bundle| Claims::of(identity("a").into(), bundle, &status).objects.into_iter().map(|(_, it)| it);
    let staying = bundle("");
    assert!(stances(&staying).eq([Wanted, Applied, Applied, Wanted, Skipped, Leaving]));

    let mut deleted = bundle("");
    deleted.metadata.deletion_timestamp = serde_json::from_str("\"2000-01-01T00:00:00Z\"").unwrap();
    assert!(stances(&deleted).eq([Leaving; 6]));
}

#[test]
fn a_bundle_has_no_claim_on_itself() {
    for (reason, claims) in [(Reason::Itself, 0), (Reason::Override, 1)] {
        let entry = Entry { state: State::Skipped, reason: Some(reason.into()), ..Entry::default() };
        let status = BundleStatus { objects: vec![entry], ..BundleStatus::default() };
        assert_eq!(Claims::of(identity("a").into(), &bundle(""), &status).objects.len(), claims);
    }
}

#[test]
fn a_deletion_waits_for_the_dependants_that_are_being_deleted_unless_they_form_a_cycle_with_it() {
    let index = ClaimIndex::default();
    let bundles =
        [("base", "cyclic", true), ("cyclic", "base", true), ("going", "base", true), ("staying", "base", false)];
    for (name, dependency, is_deleting) in bundles {
        index.on_watched(Claims { is_deleting, depends_on: vec![key(dependency)], ..claims(name, &[]) }, 1, 1);
    }
    let dependants: Vec<_> = index.deleting_dependants(&key("base")).iter().map(|it| it.key.clone()).collect();
    assert_eq!(dependants, [key("going")]);
}

#[test]
fn a_bundle_counts_as_patching_an_object_until_it_drops_the_patch_or_goes() {
    let (index, id) = (ClaimIndex::default(), config_map_id("target"));
    for name in ["d", "c", "b", "a"] {
        index.on_watched(Claims { patched: vec![id.clone()], ..claims(name, &[]) }, 1, 1);
    }
    let others = |id| Vec::from_iter(index.others_patching(id, &key("a")).iter().map(|it| it.identity.key.clone()));
    let unpatched = config_map_id("other");
    assert_eq!(others(&id), [key("b"), key("c"), key("d")]);
    assert_eq!(others(&unpatched), []);

    index.on_watched(claims("b", &[]), 2, 2);
    index.forget(&key("c"));
    assert_eq!(others(&id), [key("d")]);
}
