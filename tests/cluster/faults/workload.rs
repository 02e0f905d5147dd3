//! Three bundles whose objects are added, changed, moved and removed at random.
//!
//! A Widget is behind a webhook and is ready when a controller says so. A Gadget is neither.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::invariants::{Ledger, is_protected};
use crate::support::*;

const BUNDLES: usize = 3;
const WIDGETS: &str = "/apis/$NS.example.com/v1/namespaces/$NS/widgets";
const GADGETS: &str = "/apis/$NS.example.com/v1/namespaces/$NS/gadgets";

#[derive(Clone)]
struct Wanted {
    bundle: usize,
    kind: &'static str,
    revision: u32,
}

pub struct Workload<'a> {
    t: &'a Cluster,
    rng: Rng,
    ledger: Ledger,
    wanted: BTreeMap<String, Wanted>,
    /// A name is never used again, since an object that is wanted back just as it is pruned may rightly be lost.
    names_used: u32,
}

impl<'a> Workload<'a> {
    pub fn start(t: &'a Cluster, webhook: &mut Webhook, rng: Rng) -> Self {
        t.apply(&showing_readiness(crd("Widget", "widgets")));
        t.apply(&crd("Gadget", "gadgets").to_string());
        webhook.up();
        let mut configuration = webhook.configuration("/validate", "*");
        configuration["webhooks"][0]["rules"][0]["resources"] = json!(["widgets"]);
        t.apply(&configuration.to_string());

        let mut workload = Self { t, rng, ledger: Ledger::open(&t.namespace), wanted: BTreeMap::new(), names_used: 0 };
        let mut foreign = manifest("foreign", &Wanted { bundle: 0, kind: "Gadget", revision: 0 });
        foreign["metadata"]["labels"] = json!({"manifestbundle.dev/managed": "true"});
        t.apply(&foreign.to_string());
        (0..12).for_each(|_| _ = workload.add());
        (0..BUNDLES).for_each(|bundle| workload.publish(bundle));
        workload.check_that_it_converges_and_goes_quiet();
        workload
    }

    pub fn edit(&mut self) {
        let Some(name) = self.rng.choice(self.wanted.keys()).cloned() else {
            let bundle = self.add();
            return self.publish(bundle);
        };
        let object = self.wanted.get_mut(&name).unwrap();
        let from = object.bundle;
        let mut changed = vec![from];
        match self.rng.u8(..8) {
            0 | 1 => changed = vec![self.add()],
            2 | 3 => _ = self.wanted.remove(&name),
            4 | 5 => object.revision += 1,
            _ => {
                object.bundle = (from + self.rng.usize(1..BUNDLES)) % BUNDLES;
                object.revision += self.rng.u32(..2);
                changed.push(object.bundle);
                self.rng.shuffle(&mut changed);
            }
        }
        changed.into_iter().for_each(|bundle| self.publish(bundle));
        if self.rng.bool() {
            self.report_widgets_ready();
        }
    }

    fn add(&mut self) -> usize {
        self.names_used += 1;
        let choices = [("adopted", "Gadget"), ("kept", "Gadget"), ("plain", "Gadget"), ("plain", "Widget")];
        let (role, kind) = choices[self.rng.usize(..6).min(3)];
        let (name, object) =
            (format!("{role}-{}", self.names_used), Wanted { bundle: self.rng.usize(..BUNDLES), kind, revision: 1 });
        if role == "adopted" {
            self.t.apply(&manifest(&name, &object).to_string());
        }
        self.wanted.entry(name).or_insert(object).bundle
    }

    fn publish(&self, bundle: usize) {
        let own = self.wanted.iter().filter(|(_, object)| object.bundle == bundle);
        let manifests: Vec<_> = own.map(|(name, object)| self.t.yaml(&manifest(name, object).to_string())).collect();
        let overrides = json!([{"target": {"name": "kept-*"}, "keep": true}]);
        self.t.bundle_of(&format!("bundle-{bundle}"), &json!({"manifests": manifests, "overrides": overrides}));
    }

    pub fn report_widgets_ready(&self) {
        for widget in self.t.list(WIDGETS) {
            let (name, generation) = (text(&widget["metadata"]["name"]), &widget["metadata"]["generation"]);
            if widget["status"]["observedGeneration"] != *generation {
                let status =
                    json!({"observedGeneration": generation, "conditions": [{"type": "Ready", "status": "True"}]});
                // It may have been pruned since the list.
                _ = self.t.try_request("PATCH", &format!("{WIDGETS}/{name}/status"), &json!({"status": status}));
            }
        }
    }

    pub fn check_history(&mut self) {
        self.ledger.check_new_writes();
    }

    /// The fourth guarantee.
    pub fn check_that_it_converges_and_goes_quiet(&mut self) {
        wait_until("every bundle to be Ready", || {
            self.report_widgets_ready();
            self.check_history();
            let statuses = (0..BUNDLES).map(|bundle| self.t.existing_bundle(&format!("bundle-{bundle}")).status());
            statuses.filter(|status| status.is_current() && status.is("Ready")).count() == BUNDLES
        });
        self.t.wait_quiet(seconds(3));
        self.check_history();

        let live = [WIDGETS, GADGETS].map(|kind| self.t.list(kind)).concat();
        let live = live.iter().map(|object| (text(&object["metadata"]["name"]), object["spec"]["revision"].clone()));
        let live: BTreeMap<_, _> =
            live.filter(|(name, _)| self.wanted.contains_key(*name) || !is_protected(name)).collect();
        assert_eq!(live, self.wanted.iter().map(|(name, object)| (&**name, object.revision.into())).collect());
        assert!(self.ledger.claims_checked >= BUNDLES, "the ledger saw too little");
        eprintln!(
            "checked {} claims of readiness and {} deletions",
            self.ledger.claims_checked, self.ledger.deletions_checked
        );
    }
}

fn manifest(name: &str, object: &Wanted) -> Value {
    let spec = json!({"revision": object.revision});
    json!({"apiVersion": "$NS.example.com/v1", "kind": object.kind, "metadata": {"name": name}, "spec": spec})
}
