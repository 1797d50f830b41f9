//! Any chain of transforms on hex text writes what a loop over the elements would.

#![no_main]

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use libfuzzer_sys::fuzz_target;
use padfold_core::constants::{Data, Document};
use padfold_core::io::{Source, Span};

const MOST_ELEMENTS: usize = 1 << 13;

/// The numbers are cut down to the rank and the extents that they meet.
#[derive(Arbitrary, Debug)]
enum Transform {
    Pad([u8; 5], [u8; 5], u8),
    Swap(u8, u8),
    Slice([u8; 5], [u8; 5], [i8; 5]),
    /// Inserts the value at the start of the chain.
    Insert([u8; 5], [i8; 5]),
    Double(u8),
    Regroup(u8, u8),
    Grow(u8, u8),
}

#[derive(Arbitrary, Debug)]
struct Chain {
    shape: Vec<u8>,
    width: u8,
    steps: Vec<Transform>,
}

/// The plain model: a shape, and a byte that stands for each element.
#[derive(Clone)]
struct Model(Vec<usize>, Vec<u8>);

impl Model {
    fn of(shape: &[usize], element: impl Fn(&[isize]) -> u8) -> Self {
        let elements = (0..shape.iter().product()).map(|mut rest: usize| {
            let mut index = vec![0; shape.len()];
            for dim in (0..shape.len()).rev() {
                (index[dim], rest) = ((rest % shape[dim]) as isize, rest / shape[dim]);
            }
            element(&index)
        });
        Self(shape.to_vec(), elements.collect())
    }

    fn get(&self, index: impl Fn(usize) -> Option<isize>) -> Option<u8> {
        let mut offset = 0;
        for (dim, &extent) in self.0.iter().enumerate() {
            offset = offset * extent + usize::try_from(index(dim)?).ok().filter(|&i| i < extent)?;
        }
        Some(self.1[offset])
    }
}

fn element(byte: u8, width: usize) -> Vec<u8> {
    (0..width).map(|lane| byte.wrapping_mul(31).wrapping_add(lane as u8)).collect()
}

fn hex(model: &Model, width: usize) -> String {
    model
        .1
        .iter()
        .flat_map(|&byte| element(byte, width))
        .map(|byte| format!("{byte:02X}"))
        .collect()
}

fn apply(
    step: &Transform,
    (data, old): &(Data, Model),
    first: &(Data, Model),
) -> Option<(Data, Model)> {
    let (mut shape, rank) = (old.0.clone(), old.0.len());
    let small = |list: &[u8], most: u8| -> Vec<usize> {
        list[..rank].iter().map(|n| (n % most).into()).collect()
    };
    let signed =
        |list: &[i8]| -> Vec<isize> { list[..rank].iter().map(|n| (n % 4).into()).collect() };
    let dim = |number: &u8| usize::from(*number).checked_rem(rank);
    type Read<'a> = Box<dyn Fn(&[isize]) -> Option<u8> + 'a>;
    let (new, read): (_, Read) = match step {
        Transform::Pad(low, high, value) => {
            let (low, high) = (small(low, 4), small(high, 4));
            let new = data.pad(&low, &high, &element(*value, data.width()));
            (new, Box::new(move |i| old.get(|d| Some(i[d] - low[d] as isize)).or(Some(*value))))
        }
        Transform::Swap(a, b) => {
            let mut order: Vec<_> = (0..rank).collect();
            order.swap(dim(a)?, dim(b)?);
            (data.transpose(&order), Box::new(move |i| old.get(|d| Some(i[order[d]]))))
        }
        Transform::Slice(offsets, sizes, strides) => {
            let (offsets, strides) = (small(offsets, 40), signed(strides));
            let new = data.slice(&offsets, &small(sizes, 40), &strides);
            (new, Box::new(move |i| old.get(|d| Some(offsets[d] as isize + i[d] * strides[d]))))
        }
        Transform::Insert(offsets, strides) => {
            let (offsets, strides) = (small(offsets, 8), signed(strides));
            let new = data.insert(&first.0, &offsets, &strides);
            if strides.contains(&0) {
                return None;
            }
            (
                new,
                Box::new(move |i| {
                    let gap = |d: usize| {
                        Some(i[d] - offsets[d] as isize).filter(|gap| gap % strides[d] == 0)
                    };
                    first.1.get(|d| Some(gap(d)? / strides[d])).or(old.get(|d| Some(i[d])))
                }),
            )
        }
        Transform::Double(along) => {
            let new = Data::concat(&[data.clone(), data.clone()], dim(along)?);
            (new, Box::new(|i| old.get(|d| Some(i[d] % old.0[d] as isize))))
        }
        Transform::Regroup(a, b) => {
            shape.swap(dim(a)?, dim(b)?);
            return Some((
                data.reshape(&shape).expect("the count is the same"),
                Model(shape, old.1.clone()),
            ));
        }
        Transform::Grow(along, extent) => {
            shape[dim(along)?] = usize::from(extent % 9);
            (data.broadcast(&shape), Box::new(|i| old.get(|d| Some(i[d] % old.0[d] as isize))))
        }
    };
    let new = new.ok().filter(|new| new.len() <= MOST_ELEMENTS)?;
    let model =
        Model::of(new.shape(), |index| read(index).expect("it was accepted, so it is in bounds"));
    Some((new, model))
}

fuzz_target!(|chain: Chain| {
    let shape: Vec<usize> = chain.shape.iter().take(5).map(|extent| (extent % 70).into()).collect();
    let (count, width): (usize, usize) = (shape.iter().product(), (chain.width % 17 + 1).into());
    if count > MOST_ELEMENTS {
        return;
    }
    let model = Model(shape.clone(), (0..count).map(|offset| (offset % 251) as u8).collect());
    let source = Source::from_bytes("input", hex(&model, width).into());
    let digits = Span { range: 0..source.bytes().len(), source };
    let first = (Data::from_hex(&shape, width, digits).expect("the size fits"), model);
    let mut last = first.clone();
    for step in chain.steps.iter().take(12) {
        last = apply(step, &last, &first).unwrap_or(last);
    }
    let mut document = Document::default();
    document.hex(last.0.clone());
    assert_eq!(document.to_vec().expect("it is in memory"), hex(&last.1, width).as_bytes());
    let raw: Vec<_> = last.1.1.iter().flat_map(|&byte| element(byte, width)).collect();
    assert_eq!(last.0.to_vec().expect("it is in memory"), raw);
});
