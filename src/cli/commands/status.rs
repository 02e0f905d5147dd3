//! `status`: what a bundle waits for.

use clap::Args;

use crate::cli::{
    connection::Connection,
    follow::{FollowArgs, Goal},
    input::spec,
    kubeconfig::ClusterArgs,
    operator_lease,
    output::exit::{Exit, OrStop},
};

#[derive(Args, Debug)]
#[command(mut_arg("timeout", |arg| arg.default_value("0").requires("watch")))]
pub struct StatusArgs {
    /// The bundle's name
    #[arg(value_parser = spec::bundle_name)]
    name: String,

    /// Follow the bundle until it is Ready
    #[arg(short, long)]
    watch: bool,

    #[command(flatten)]
    follow: FollowArgs,
}

pub async fn run(args: &StatusArgs, cluster: &ClusterArgs) -> OrStop<Exit> {
    let connection = Connection::open(cluster, &args.name)?;
    if args.watch {
        return args.follow.follow(&connection, &|_| Ok(true), Goal::Ready).await;
    }
    let bundle = connection.bundle().await?;
    args.follow.print(&connection, &bundle).await?;
    operator_lease::check(&connection).await?;
    Ok(Exit::of(&bundle))
}
