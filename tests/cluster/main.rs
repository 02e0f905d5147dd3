//! The operator's behaviour, seen from outside, on real API servers. `docs/testing.md` says how to run and add tests.

mod support;

mod webhook_outage;
