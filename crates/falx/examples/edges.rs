//! An image pipeline: equalise, blur, find edges, and list the strongest.
//!
//! `cargo falx run --release --example edges` makes a noisy picture of a disc, and writes its edges to
//! `edges.pgm`. The picture stays on the device from the first step to the last.

use falx::{Buffer, Philox, Queue, Result, View, local, op};
use std::cmp::Reverse;

const SHAPE: [usize; 2] = [600, 800];
const CENTRE: [usize; 2] = [280, 430];
const RADIUS: f32 = 200.0;

type Image<T> = Buffer<T, 2>;

fn distance_from_centre([y, x]: [usize; 2]) -> f32 {
    (y.abs_diff(CENTRE[0]) as f32).hypot(x.abs_diff(CENTRE[1]) as f32)
}

/// A dim disc under noise.
fn photograph(queue: &Queue) -> Result<Image<u8>> {
    let mut image = Buffer::filled(SHAPE, 0)?;
    queue.for_each(SHAPE, &mut image, |at, pixel| {
        let noise = 3.0 * Philox::new(1, (at[0] * SHAPE[1] + at[1]) as u64).normal();
        *pixel = (noise + if distance_from_centre(at) < RADIUS { 120.0 } else { 100.0 }) as u8;
    })?;
    Ok(image)
}

/// Replaces each level by the fraction of the pixels that are no brighter.
fn equalise(queue: &Queue, image: &Image<u8>) -> Result<Image<f32>> {
    let (mut counts, mut even) = (Buffer::filled(256, 0)?, Buffer::filled(image.shape(), 0.0)?);
    queue.histogram(image, &mut counts, |&level| level.into())?;
    queue.inclusive_scan(&mut counts, op::Sum)?;
    queue.for_each(image.shape(), (&mut even, image, &counts), |at, (even, image, counts)| {
        *even = counts[usize::from(image[at])] as f32 / counts[255] as f32;
    })?;
    Ok(even)
}

/// The pixel `[y - margin, x - margin]`, or the nearest that there is.
fn nearest(image: View<f32, 2>, [y, x]: [usize; 2], margin: usize) -> f32 {
    let [height, width] = image.shape();
    image[[y.saturating_sub(margin).min(height - 1), x.saturating_sub(margin).min(width - 1)]]
}

/// A binomial blur, along rows and then along columns, of tiles in local memory.
fn blur(queue: &Queue, image: &Image<f32>) -> Result<Image<f32>> {
    const TILE: usize = 16;
    const WEIGHTS: [f32; 7] = [1.0, 6.0, 15.0, 20.0, 15.0, 6.0, 1.0];
    const PADDED: usize = TILE + WEIGHTS.len() - 1;
    fn weigh(value: impl Fn(usize) -> f32) -> f32 {
        (0..WEIGHTS.len()).map(|k| WEIGHTS[k] * value(k)).sum::<f32>() / 64.0
    }

    let mut soft = Buffer::filled(image.shape(), 0.0)?;
    let args = (&mut soft, image, local([PADDED, PADDED], 0.0), local([PADDED, TILE], 0.0));
    queue.for_each_group(
        image.shape(),
        [TILE, TILE],
        args,
        |group, (mut soft, image, mut tile, mut rows)| {
            let [top, left] = group.id().map(|id| id * TILE);
            group.each_element(&mut tile, |[y, x], own| {
                *own = nearest(image, [top + y, left + x], WEIGHTS.len() / 2)
            });
            group.each_element(&mut rows, |[y, x], own| *own = weigh(|k| tile[[y, x + k]]));
            group.each(&mut soft, |item, own| {
                *own = weigh(|k| rows[[item.local()[0] + k, item.local()[1]]])
            });
        },
    )?;
    Ok(soft)
}

/// Each pixel's place, and the size of its gradient by Sobel's operator.
fn gradients(queue: &Queue, image: &Image<f32>) -> Result<Image<([u16; 2], f32)>> {
    let mut all = Buffer::filled(image.shape(), ([0; 2], 0.0))?;
    queue.for_each(image.shape(), (&mut all, image), |[y, x], (own, image)| {
        let at = |down, right| nearest(image, [y + down, x + right], 1);
        let across = at(0, 2) + 2.0 * at(1, 2) + at(2, 2) - at(0, 0) - 2.0 * at(1, 0) - at(2, 0);
        let down = at(2, 0) + 2.0 * at(2, 1) + at(2, 2) - at(0, 0) - 2.0 * at(0, 1) - at(0, 2);
        *own = ([y as u16, x as u16], across.hypot(down));
    })?;
    Ok(all)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let queue = &Queue::new()?;
    let gradients = gradients(queue, &blur(queue, &equalise(queue, &photograph(queue)?)?)?)?;
    let mut edges = queue.filter(&gradients, |&(_, size)| size > 0.7)?;
    queue.sort_by_key(&mut edges, |&(_, size)| Reverse(size))?;

    let strongest = edges.slice(..edges.len().min(1000))?.to_vec()?;
    let is_on_rim = |(at, _): &&([u16; 2], f32)| {
        (distance_from_centre(at.map(usize::from)) - RADIUS).abs() < 3.0
    };
    println!(
        "{} of the {} strongest edges are on the rim",
        strongest.iter().filter(is_on_rim).count(),
        strongest.len()
    );

    let mut file = format!("P5 {} {} 255\n", SHAPE[1], SHAPE[0]).into_bytes();
    file.extend(gradients.as_slice()?.iter().map(|&(_, size)| (200.0 * size) as u8));
    Ok(std::fs::write("edges.pgm", file)?)
}
