//! What buffers can hold, and how they get it.

use falx::args::InItem;
use falx::{Args, Buffer, Data, Queue, Result, op::Op};
use std::marker::PhantomData;

#[derive(Clone, Copy, Data, Debug, PartialEq)]
enum Shape {
    Empty,
    Dot(bool, char),
    Box { sides: [f32; 2], label: Option<Id<str>> },
}

#[derive(Data, Debug, PartialEq)]
struct Id<T: ?Sized>(u32, PhantomData<fn() -> Box<T>>);

impl<T: ?Sized> Copy for Id<T> {}
impl<T: ?Sized> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

fn shape(i: usize) -> Shape {
    match i % 3 {
        0 => Shape::Empty,
        1 => Shape::Dot(i.is_multiple_of(2), char::from(i as u8)),
        _ => Shape::Box {
            sides: [i as f32, 1e30],
            label: i.is_multiple_of(2).then_some(Id(i as u32, PhantomData)),
        },
    }
}

#[test]
fn enums_pass_through_kernels_and_reductions() -> Result<()> {
    let (queue, mut all) = (Queue::new()?, Buffer::from_fn(100, shape)?);
    queue.for_each(100, &mut all, |i, own| {
        *own = if *own == shape(i) { shape(i + 1) } else { Shape::Empty }
    })?;
    assert_eq!(all.to_vec()?, Vec::from_iter((1..=100).map(shape)));
    let letter = |i: usize, all: &[Shape]| {
        if let Shape::Dot(true, letter) = all[i] { Some(letter) } else { None }
    };
    assert_eq!(queue.reduce(100, &all, Op::new(None, Option::max), letter)?.wait()?, Some('d'));
    Ok(())
}

#[test]
fn a_panic_leaves_no_value_half_written() -> Result<()> {
    let (queue, table) = (Queue::new()?, Buffer::filled(37, 'x')?);
    let mut all = Buffer::from_fn(200, |i| shape(i + 1))?;
    let new = |i, table: &[char]| if i % 3 == 1 { Shape::Dot(true, table[i]) } else { shape(i) };
    queue.for_each(200, (&mut all, &table), move |i, (own, table)| match new(i, table) {
        Shape::Empty => {}
        new => *own = new,
    })?;
    assert!(all.to_vec().is_err());
    all.clear_poison()?;
    for (i, &got) in all.as_slice()?.iter().enumerate() {
        assert!([shape(i + 1), new(i, &['x'; 200])].contains(&got), "{i}");
    }
    Ok(())
}

#[test]
fn a_vector_comes_back_unless_a_graph_still_has_it() -> Result<()> {
    let queue = Queue::new()?;
    let step = |queue: &Queue, all: &mut Buffer<u8>| queue.for_each(3, all, |_, own| *own += 1);
    for is_recorded in [false, true] {
        let numbers = vec![1, 2, 3];
        let (address, mut all) = (numbers.as_ptr(), Buffer::from_vec(numbers)?);
        let graph = is_recorded.then(|| queue.record(|queue| step(queue, &mut all))).transpose()?;
        step(&queue, &mut all)?;
        let numbers = all.into_vec()?;
        graph.map(|graph| graph.replay(())?.wait()).transpose()?;
        assert_eq!((numbers.as_ptr() == address, numbers), (!is_recorded, vec![2, 3, 4]));
    }
    assert_eq!(Buffer::from_vec(Vec::<u8>::new())?.into_vec()?, [0; 0]);
    Ok(())
}

#[derive(Args)]
struct Bodies<T: Data> {
    position: Buffer<T>,
    #[args(read)]
    speed: Buffer<T>,
    #[args(copy)]
    step: T,
}

#[derive(Args)]
struct Tally<'a> {
    bodies: &'a Bodies<f32>,
    totals: falx::args::Atomics<'a, [f32; 2], 1>,
}

#[test]
fn a_kernel_takes_a_struct_of_buffers() -> Result<()> {
    fn advance(i: usize, all: InItem<&mut Bodies<f32>>) {
        *all.position += all.step * all.speed[i];
    }
    let (queue, mut totals, count) = (Queue::new()?, Buffer::filled(1, [0.0; 2])?, 4u32);
    let mut bodies = Bodies {
        position: Buffer::filled(4, 1.0)?,
        speed: Buffer::from_fn(4, |i| i as f32)?,
        step: 0.5,
    };
    queue.for_each(count, &mut bodies, advance)?;
    queue.for_each_group(
        count,
        2,
        Tally { bodies: &bodies, totals: totals.atomic() },
        |group, all| {
            let position = all.bodies.position;
            group.each(&all.totals, |item, totals| {
                _ = totals[0][item.group()].fetch_add(position[item.global()])
            });
        },
    )?;
    assert_eq!(totals.as_slice()?, [[2.5, 4.5]]);
    assert!(queue.for_each(-1, (), |_, ()| ()).is_err());
    Ok(())
}
