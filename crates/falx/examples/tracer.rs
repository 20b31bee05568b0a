//! A path tracer. `cargo falx run --release --example tracer --features glam` draws `tracer.ppm`.
//!
//! Only `render` knows of falx. With rayon, its body would be:
//!
//! ```text
//! let mut image = vec![[0; 3]; HEIGHT * WIDTH];
//! image.par_iter_mut().enumerate().for_each(|(i, p)| *p = pixel(i / WIDTH, i % WIDTH, &nodes, &spheres));
//! image
//! ```

use falx::{Buffer, Data, Philox, Queue};
use glam::Vec3;

const WIDTH: usize = 640;
const HEIGHT: usize = 400;
const SAMPLES: usize = 16;
const BOUNCES: usize = 8;

#[derive(Clone, Copy, Data)]
enum Material {
    Diffuse(Vec3),
    Metal(Vec3, f32),
    Glass(f32),
    Light(Vec3),
}

#[derive(Clone, Copy, Data)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    material: Material,
}

/// A box of the hierarchy. With a `count` it has the spheres from `first` on, and otherwise two nodes.
#[derive(Clone, Copy, Data, Default)]
struct Node {
    low: Vec3,
    high: Vec3,
    first: u32,
    count: u32,
}

fn render(nodes: Vec<Node>, spheres: Vec<Sphere>) -> falx::Result<Vec<[u8; 3]>> {
    let (nodes, spheres) = (Buffer::from_vec(nodes)?, Buffer::from_vec(spheres)?);
    let mut image = Buffer::filled(HEIGHT * WIDTH, [0; 3])?;
    // Rays soon part ways, so on the CPU they do better without sharing SIMD lanes.
    Queue::new()?.for_each_scalar(
        image.len(),
        (&mut image, &nodes, &spheres),
        |i, (p, n, s)| *p = pixel(i / WIDTH, i % WIDTH, n, s),
    )?;
    image.into_vec()
}

fn pixel(y: usize, x: usize, nodes: &[Node], spheres: &[Sphere]) -> [u8; 3] {
    let (random, mut sum) = (&mut Philox::new(0, (y * WIDTH + x) as u64), Vec3::ZERO);
    for _ in 0..SAMPLES {
        let [u, v] = [x, y].map(|at| (at as f32 + random.uniform()) / HEIGHT as f32);
        let ray = (Vec3::new(0.0, 3.0, 14.0), Vec3::new(u - 0.8, 0.3 - v, -1.0).normalize());
        sum += trace(ray, nodes, spheres, random);
    }
    (sum / SAMPLES as f32).to_array().map(|channel| (255.0 * channel.sqrt()) as u8)
}

/// The light that comes back along a ray.
fn trace(
    (mut origin, mut direction): (Vec3, Vec3),
    nodes: &[Node],
    spheres: &[Sphere],
    random: &mut Philox,
) -> Vec3 {
    let mut weight = Vec3::ONE;
    for _ in 0..BOUNCES {
        let Some((distance, sphere)) = hit(nodes, spheres, origin, direction) else {
            return weight * Vec3::ONE.lerp(Vec3::new(0.5, 0.7, 1.0), 0.5 * direction.y + 0.5);
        };
        origin += distance * direction;
        let (normal, scatter) = ((origin - sphere.centre) / sphere.radius, unit(random));
        let (colour, onward) = match sphere.material {
            Material::Diffuse(colour) => (colour, normal + scatter),
            Material::Metal(colour, fuzz) => (colour, direction.reflect(normal) + fuzz * scatter),
            Material::Glass(index) => {
                let (normal, ratio) = if direction.dot(normal) < 0.0 {
                    (normal, 1.0 / index)
                } else {
                    (-normal, index)
                };
                let bent = direction.refract(normal, ratio);
                (
                    Vec3::ONE,
                    if bent == Vec3::ZERO || random.uniform() < 0.1 {
                        direction.reflect(normal)
                    } else {
                        bent
                    },
                )
            }
            Material::Light(colour) => return weight * colour,
        };
        (weight, direction) = (weight * colour, onward.normalize_or(normal));
    }
    Vec3::ZERO
}

/// A direction, each as likely as any other.
fn unit(random: &mut Philox) -> Vec3 {
    let (z, angle) = (2.0 * random.uniform() - 1.0, std::f32::consts::TAU * random.uniform());
    ((1.0 - z * z).sqrt() * glam::Vec2::from_angle(angle)).extend(z)
}

/// The nearest sphere along a ray, with its distance.
fn hit<'a>(
    nodes: &[Node],
    spheres: &'a [Sphere],
    origin: Vec3,
    direction: Vec3,
) -> Option<(f32, &'a Sphere)> {
    let (mut stack, mut top, inverse) = ([0; 32], 1, direction.recip());
    let (mut nearest, mut found) = (f32::MAX, None);
    while top > 0 {
        top -= 1;
        let node = &nodes[stack[top] as usize];
        let (a, b) = ((node.low - origin) * inverse, (node.high - origin) * inverse);
        if a.min(b).max_element().max(0.0) > a.max(b).min_element().min(nearest) {
            continue;
        }
        if node.count == 0 {
            (stack[top], stack[top + 1]) = (node.first, node.first + 1);
            top += 2;
            continue;
        }
        for sphere in &spheres[node.first as usize..][..node.count as usize] {
            let offset = origin - sphere.centre;
            let middle = -offset.dot(direction);
            let half =
                (middle * middle - offset.length_squared() + sphere.radius * sphere.radius).sqrt();
            let distance = if middle - half > 1e-3 { middle - half } else { middle + half };
            if 1e-3 < distance && distance < nearest {
                (nearest, found) = (distance, Some(sphere));
            }
        }
    }
    found.map(|sphere| (nearest, sphere))
}

/// Makes the node `at` of the spheres from `first` on, and those below it.
fn build(nodes: &mut Vec<Node>, at: usize, spheres: &mut [Sphere], first: usize) {
    let low = spheres.iter().fold(Vec3::MAX, |low, s| low.min(s.centre - s.radius));
    let high = spheres.iter().fold(Vec3::MIN, |high, s| high.max(s.centre + s.radius));
    nodes[at] = Node { low, high, first: first as u32, count: spheres.len() as u32 };
    if spheres.len() > 2 {
        let (axis, left, middle) = ((high - low).max_position(), nodes.len(), spheres.len() / 2);
        spheres.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
        nodes.extend([Node::default(); 2]);
        (nodes[at].first, nodes[at].count) = (left as u32, 0);
        build(nodes, left, &mut spheres[..middle], first);
        build(nodes, left + 1, &mut spheres[middle..], first + middle);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let random = &mut Philox::new(1, 0);
    let ground = Sphere {
        centre: -1000.0 * Vec3::Y,
        radius: 1000.0,
        material: Material::Diffuse(Vec3::splat(0.5)),
    };
    let ball = |i: usize| {
        let [x, z, red, green, blue] = [(); 5].map(|()| random.uniform());
        let colour = Vec3::new(red, green, blue);
        let materials = [
            Material::Diffuse(colour),
            Material::Metal(colour, 0.2),
            Material::Glass(1.5),
            Material::Light(2.0 * colour),
        ];
        Sphere {
            centre: Vec3::new(20.0 * x - 10.0, 0.3, 20.0 * z - 10.0),
            radius: 0.3,
            material: materials[i % 4],
        }
    };
    let (mut spheres, mut nodes) =
        (Vec::from_iter((0..500).map(ball).chain([ground])), vec![Node::default()]);
    build(&mut nodes, 0, &mut spheres, 0);

    let start = std::time::Instant::now();
    let image = render(nodes, spheres)?;
    let brightness =
        image.as_flattened().iter().map(|&channel| usize::from(channel)).sum::<usize>()
            / (3 * image.len());
    println!("tracer.ppm, of mean brightness {brightness}, took {:.0?}", start.elapsed());
    Ok(std::fs::write(
        "tracer.ppm",
        [format!("P6 {WIDTH} {HEIGHT} 255\n").as_bytes(), image.as_flattened()].concat(),
    )?)
}
