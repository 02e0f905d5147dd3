use std::fmt::Write;

use crate::{Figures, Work, contenders::Contender};

pub type Outcome = (&'static Work, Contender, Figures);

pub fn medians(runs: &[Figures]) -> Figures {
    let median = |name: &String| {
        let mut figures: Vec<_> = runs.iter().map(|run| run[name]).collect();
        figures.sort_by(f64::total_cmp);
        (name.clone(), figures[figures.len() / 2])
    };
    runs[0].keys().map(median).collect()
}

pub fn table(outcomes: &[Outcome]) -> String {
    let mut table = "| work | size | contender | medians |\n| --- | --- | --- | --- |\n".to_owned();
    for (work, contender, figures) in outcomes {
        let figures: Vec<_> =
            figures.iter().map(|(name, figure)| format!("{name} {}", (figure * 100.0).round() / 100.0)).collect();
        writeln!(table, "| {} | {} | {} | {} |", work.name, work.size, contender.name(), figures.join(", ")).unwrap();
    }
    table
}
