//! `evosign witness`: running a witness, reporting to witnesses, and asking them.

mod host;
mod operate;
mod period;

use crate::failure::{Result, Status};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Witness {
    /// Make a witness: NAME.policy for hosts and verifiers, NAME.token for enrolling, and NAME.secret
    Init(operate::Init),
    /// Run a witness, with its fleet page and its alerts, until SIGTERM or SIGINT
    Serve(operate::Serve),
    /// Enrol a key or a chain of seals with the witnesses of a policy
    Enroll(host::Enroll),
    /// Tell the witnesses how far a key or a chain has come, and write the receipts that are owed
    Report(host::Report),
    /// Turn the time of a theft into the period to publish as `stolen-at=`
    Period(period::Period),
    /// On the witness: admit any log by its note key, such as another project's
    Admit(operate::Admit),
    /// On the witness: clear a host's conflict, rollback and alarms
    Clear(operate::Clear),
}

impl Witness {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Init(command) => command.run()?,
            Self::Serve(command) => command.run()?,
            Self::Admit(command) => command.run()?,
            Self::Clear(command) => command.run()?,
            Self::Enroll(command) => return command.run(),
            Self::Report(command) => return command.run(),
            Self::Period(command) => return command.run(),
        }
        Ok(Status::Done)
    }
}
