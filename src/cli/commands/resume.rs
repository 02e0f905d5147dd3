//! `resume`: undo `suspend`.

use clap::Args;

use crate::cli::{
    connection::Connection,
    follow::WaitArgs,
    input::spec,
    kubeconfig::ClusterArgs,
    output::exit::{Exit, OrStop},
};

#[derive(Args, Debug)]
pub struct ResumeArgs {
    /// The bundle's name
    #[arg(value_parser = spec::bundle_name)]
    name: String,

    #[command(flatten)]
    wait: WaitArgs,
}

pub async fn run(args: &ResumeArgs, cluster: &ClusterArgs) -> OrStop<Exit> {
    let connection = Connection::open(cluster, &args.name)?;
    super::suspend::set(&connection, false, None).await?;
    args.wait.tell(&format!("bundle {} resumed", connection.key))?;
    args.wait.finish(&connection, &|_| Ok(true)).await
}
