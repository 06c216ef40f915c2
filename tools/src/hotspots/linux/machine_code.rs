//! What the instructions around a sample say: their arithmetic, and what keeps their loop scalar.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register,
};

use crate::format::Obstacle;

/// A sample counts for the nearest arithmetic within this many instructions.
const REACH: usize = 8;

/// The operations on floats, whose names end in `ss` or `sd` for one and in `ps` or `pd` for a vector.
const ON_FLOATS: [&str; 14] = [
    "add", "sub", "mul", "div", "sqrt", "rsqrt", "rcp", "min", "max", "fm", "fnm", "round", "cmp",
    "ucomi",
];

/// The operations on vectors of integers. On one integer they look like those on an address.
const ON_INTEGERS: [&str; 12] = [
    "padd", "psub", "pmul", "pmadd", "pmin", "pmax", "psll", "psrl", "psra", "psad", "pavg", "pabs",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Scalar,
    /// With this many bits.
    Vector(u16),
}

/// What is known of the code at a sample.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spot {
    pub(super) arithmetic: Option<Arithmetic>,
    pub(super) waits_for_memory: bool,
    pub(super) obstacle: Option<Obstacle>,
}

#[derive(Debug)]
pub(super) struct Function(Vec<Instruction>);

impl Function {
    pub(super) fn decode(bytes: &[u8], address: u64) -> Self {
        Self(Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).into_iter().collect())
    }

    /// The bytes from the stack pointer up to the frame pointer, if the function keeps one.
    pub(super) fn frame_bytes(&self) -> Option<u64> {
        let is = |it: &Instruction, name, to| it.mnemonic() == name && it.op0_register() == to;
        let sets_frame = |it: &&Instruction| {
            is(it, Mnemonic::Mov, Register::RBP) && it.op1_register() == Register::RSP
        };
        let mut prologue = self.0.iter().skip_while(|it| !sets_frame(it));
        prologue.next()?;
        let growth = |it: &Instruction| match it.try_immediate(1) {
            Ok(bytes) if is(it, Mnemonic::Sub, Register::RSP) => bytes,
            _ => 8 * u64::from(it.mnemonic() == Mnemonic::Push),
        };
        let straight = prologue.take_while(|it| it.flow_control() == FlowControl::Next);
        Some(straight.map(growth).sum())
    }

    /// An interrupt waits for the oldest instruction to end, so a sample's address is that of the
    /// one after the one that took the time.
    pub(super) fn spot(&self, address: u64) -> Spot {
        let at = self.0.partition_point(|it| it.ip() < address);
        let range = self.loop_around(address);
        let body = &self.0[range.clone().unwrap_or(0..self.0.len())];
        let at = at.saturating_sub(range.as_ref().map_or(0, |range| range.start));
        let near = |steps: isize| match range {
            Some(_) => body.get((at as isize + steps).rem_euclid(body.len() as isize) as usize),
            None => body.get(at.checked_add_signed(steps)?),
        };
        let steps = (0..REACH as isize).flat_map(|steps| [-1 - steps, steps]);
        let arithmetic = steps.filter_map(near).find_map(arithmetic);
        let last = near(-1);
        let obstacle = match arithmetic {
            Some(Arithmetic::Vector(_)) => None,
            _ if last.is_some_and(Instruction::has_lock_prefix) => Some(Obstacle::Atomic),
            _ if range.is_some() => obstacle(body),
            _ => arithmetic.map(|_| Obstacle::Call),
        };
        Spot {
            arithmetic,
            waits_for_memory: last.is_some_and(uses_memory),
            obstacle,
        }
    }

    /// The instructions from the target of a branch back to that branch, for the shortest such
    /// stretch that has `address`.
    fn loop_around(&self, address: u64) -> Option<std::ops::Range<usize>> {
        let loops = self.0.iter().enumerate().filter_map(|(last, branch)| {
            let is_jump = branch.is_jcc_short_or_near() || branch.is_jmp_short_or_near();
            let target = Some(branch.near_branch_target()).filter(|&it| is_jump && it >= self.0[0].ip())?;
            let first = self.0.partition_point(|it| it.ip() < target);
            (target..=branch.ip()).contains(&address).then_some(first..last + 1)
        });
        loops.min_by_key(ExactSizeIterator::len)
    }
}

fn arithmetic(instruction: &Instruction) -> Option<Arithmetic> {
    let register = instruction.op0_register();
    let register = [register, instruction.op1_register()].into_iter().find(|it| it.is_vector_register())?;
    let name = format!("{:?}", instruction.mnemonic()).to_lowercase();
    let name = name.strip_prefix('v').unwrap_or(&name);
    let is_among = |names: &[&str]| names.iter().any(|it| name.starts_with(it));
    let vector = Arithmetic::Vector(8 * register.size() as u16);
    match name.get(name.len().saturating_sub(2)..)? {
        _ if is_among(&ON_INTEGERS) => Some(vector),
        "ss" | "sd" if is_among(&ON_FLOATS) => Some(Arithmetic::Scalar),
        "ps" | "pd" if is_among(&ON_FLOATS) => Some(vector),
        _ => None,
    }
}

fn has_operand_in_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
        && !matches!(instruction.mnemonic(), Mnemonic::Lea | Mnemonic::Nop)
}

/// Whether it reads or writes memory other than the stack and the constants.
fn uses_memory(instruction: &Instruction) -> bool {
    let is_local = matches!(instruction.memory_base(), Register::RSP | Register::RIP);
    has_operand_in_memory(instruction) && !(is_local && instruction.memory_index() == Register::None)
}

/// The likeliest reason why a loop uses no vectors.
fn obstacle(body: &[Instruction]) -> Option<Obstacle> {
    let inside = body[0].ip()..body[body.len() - 1].next_ip();
    let accesses = || body.iter().filter(|it| uses_memory(it));
    let is_address = |register: Register| {
        let used = |it: &Instruction| [it.memory_base(), it.memory_index()].map(Register::full_register);
        register.is_gpr() && accesses().any(|it| used(it).contains(&register.full_register()))
    };
    let stride = 64 * accesses().count() as u64;
    let leaps = |it: &Instruction| {
        let is_far = it.try_immediate(1).map_or(true, |by| (stride..1 << 31).contains(&by));
        matches!(it.mnemonic(), Mnemonic::Add | Mnemonic::Imul) && is_address(it.op0_register()) && is_far
    };
    let fetches_address = |it: &Instruction| {
        uses_memory(it) && it.memory_index() != Register::None && is_address(it.op0_register())
    };
    let is_call = |it: &Instruction| matches!(it.flow_control(), FlowControl::Call | FlowControl::IndirectCall);
    let tests_float = |it: &Instruction| format!("{:?}", it.mnemonic()).to_lowercase().contains("comis");
    let mut after_store = accesses().skip_while(|it| it.op0_kind() != OpKind::Memory);
    let exits = |it: &Instruction| it.is_jcc_short_or_near() && !inside.contains(&it.near_branch_target());
    let found = [
        (Obstacle::Call, body.iter().any(is_call)),
        (Obstacle::Stride, body.iter().any(leaps)),
        (Obstacle::Gather, body.iter().any(fetches_address)),
        (Obstacle::Branch, body.iter().any(tests_float)),
        (Obstacle::Chain, carries_a_float(body)),
        (Obstacle::Alias, after_store.any(|it| it.op0_kind() != OpKind::Memory)),
        (Obstacle::Exit, body.iter().any(exits)),
    ];
    found.into_iter().find_map(|(obstacle, is_there)| is_there.then_some(obstacle))
}

/// Whether arithmetic reads a register before the loop writes it, and so takes the last turn's value.
fn carries_a_float(body: &[Instruction]) -> bool {
    let (mut factory, mut carried, mut written) = (InstructionInfoFactory::new(), 0_u32, 0_u32);
    for instruction in body {
        let is_arithmetic = arithmetic(instruction).is_some();
        let registers = factory.info(instruction).used_registers().iter();
        let (mut reads, mut writes) = (0, 0);
        for used in registers.filter(|it| it.register().is_vector_register()) {
            let bit = 1 << used.register().number();
            reads |= if used.access() == OpAccess::Write { 0 } else { bit };
            writes |= if used.access() == OpAccess::Read { 0 } else { bit };
        }
        carried |= if is_arithmetic { reads & !written } else { 0 };
        written |= writes;
    }
    carried & written != 0
}
