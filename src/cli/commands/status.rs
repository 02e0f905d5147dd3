//! `status`: what a bundle waits for.

use clap::Args;

use crate::cli::{
    connection::Connection,
    follow::{FollowArgs, Goal},
    operator_lease,
    output::{Exit, OrStop},
};

#[derive(Args, Debug)]
#[command(mut_arg("timeout", |arg| arg.default_value("0").requires("watch")))]
pub struct StatusArgs {
    /// Follow the bundle until it is Ready
    #[arg(short, long)]
    watch: bool,

    #[command(flatten)]
    follow: FollowArgs,
}

pub async fn run(args: &StatusArgs, connection: Connection) -> OrStop<Exit> {
    if args.watch {
        return args.follow.follow(&connection, &|_| Ok(true), Goal::Ready).await;
    }
    let bundle = connection.bundle().await?;
    args.follow.print(&connection, &bundle).await?;
    operator_lease::check(&connection).await?;
    Ok(Exit::of(&bundle))
}
