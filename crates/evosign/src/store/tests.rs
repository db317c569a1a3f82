//! Cuts the power at every step of an update, with every choice of writes lost or torn.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use evosign_sys::Secret;

use super::disk::Disk;
use super::slots::Slots;
use crate::{Error, Registry, Result, Scheme, SigningKey};

type Write = (usize, Vec<u8>);

#[derive(Clone, Default)]
struct Platter {
    durable: Vec<u8>,
    /// What readers see, which is more than would survive.
    cached: Vec<u8>,
    pending: Vec<Write>,
}

/// Fails once the steps that it shares with the other file run out.
#[derive(Clone, Default)]
struct FakeDisk {
    platter: Rc<RefCell<Platter>>,
    steps: Rc<Cell<Option<usize>>>,
}

fn apply(image: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    image.resize(image.len().max(offset + bytes.len()), 0);
    image[offset..][..bytes.len()].copy_from_slice(bytes);
}

impl FakeDisk {
    fn step(&self) -> Result<()> {
        if self.steps.get() == Some(0) {
            return Err(Error::Interrupted);
        }
        self.steps.set(self.steps.get().map(|steps| steps - 1));
        Ok(())
    }
}

impl Disk for FakeDisk {
    fn read(&self) -> Result<Secret> {
        Ok(Secret::copy_of(&self.platter.borrow().cached))
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.step()?;
        let mut platter = self.platter.borrow_mut();
        apply(&mut platter.cached, offset, bytes);
        platter.pending.push((offset, bytes.to_vec()));
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.step()?;
        let mut platter = self.platter.borrow_mut();
        for (offset, bytes) in std::mem::take(&mut platter.pending) {
            apply(&mut platter.durable, offset, &bytes);
        }
        Ok(())
    }
}

/// A key file, and a wrap file that may go unused.
struct Machine([FakeDisk; 2]);

impl Machine {
    fn with(platters: [Platter; 2]) -> Self {
        let steps = Rc::default();
        Self(platters.map(|platter| FakeDisk {
            platter: Rc::new(RefCell::new(platter)),
            steps: Rc::clone(&steps),
        }))
    }

    /// A key at `period`, having taken every step there.
    fn new(wrapped: bool, period: u64) -> Self {
        let machine = Self::with(Default::default());
        let [key_file, wrap_file] = machine.0.clone();
        let key = SigningKey::generate(&Scheme::default()).unwrap();
        Slots::create(key_file, wrapped.then_some(wrap_file), None, &key).unwrap();
        (0..period).for_each(|_| machine.evolve().unwrap());
        machine
    }

    fn platters(&self) -> [Platter; 2] {
        self.0.each_ref().map(|disk| disk.platter.borrow().clone())
    }

    fn limited(&self, steps: usize) -> Self {
        let copy = Self::with(self.platters());
        copy.0[0].steps.set(Some(steps));
        copy
    }

    fn open(&self) -> Result<(Slots<FakeDisk>, SigningKey)> {
        let [key_file, wrap_file] = self.0.clone();
        let (slots, key, _) = Slots::open(key_file, |_| Ok(wrap_file), None, &Registry::new())?;
        Ok((slots, key))
    }

    fn evolve(&self) -> Result<()> {
        let (mut slots, mut key) = self.open()?;
        key.evolve()?;
        slots.replace(&key, None)
    }

    /// Every way in which the writes since the last sync can land: not at all, half, or whole.
    fn after_power_cuts(&self) -> impl Iterator<Item = Self> {
        let platters = self.platters();
        let pending = platters.iter().map(|platter| platter.pending.len() as u32).sum();
        (0..3usize.pow(pending)).map(move |mut fates| {
            Self::with(platters.clone().map(|Platter { mut durable, pending, .. }| {
                for (offset, bytes) in pending {
                    apply(&mut durable, offset, &bytes[..bytes.len() * (fates % 3) / 2]);
                    fates /= 3;
                }
                Platter { cached: durable.clone(), durable, pending: Vec::new() }
            }))
        })
    }

    /// The period that loads, after checking that opening left nothing else behind.
    fn recovered_period(&self) -> u64 {
        let period = self.open().unwrap().1.period();
        for image in self.platters().map(|platter| platter.durable) {
            let heads = image.chunks(4096).skip(1).take(2);
            let in_use = heads.filter(|head| head.iter().any(|byte| *byte != 0)).count();
            assert_eq!(in_use, usize::from(!image.is_empty()));
        }
        period
    }
}

#[test]
fn a_power_cut_at_any_step_leaves_the_old_period_or_the_new() {
    for (wrapped, period) in [(false, 0), (false, 1), (false, 62), (true, 0), (true, 1)] {
        let start = Machine::new(wrapped, period);
        for steps in 0.. {
            let machine = start.limited(steps);
            let finished = machine.evolve().is_ok();
            for rebooted in machine.after_power_cuts() {
                let loaded = rebooted.recovered_period();
                assert!(loaded == period + 1 || (loaded == period && !finished));
            }
            if finished {
                assert_eq!(steps, if wrapped { 10 } else { 6 });
                break;
            }
        }
    }
}

#[test]
fn a_power_cut_while_recovering_from_a_failed_sync_loses_nothing() {
    for wrapped in [false, true] {
        let start = Machine::new(wrapped, 1);
        for first in 0..10 {
            let failed = start.limited(first);
            failed.evolve().ok();
            // Linux marks the pages clean, although they never reached the disk.
            failed.0.iter().for_each(|disk| disk.platter.borrow_mut().pending.clear());
            for second in 0..12 {
                let machine = failed.limited(second);
                machine.open().ok();
                for rebooted in machine.after_power_cuts() {
                    assert!([1, 2].contains(&rebooted.recovered_period()));
                }
            }
        }
    }
}
