// Ops that padfold does not know, in custom form, around ops that it does.
#each = affine_map<(d0) -> (d0)>
!buffer = !hal.buffer_view
util.global private @weight {a.note} = dense<[1.0, 2.0]> : tensor<2xf32>
util.global private mutable @state : tensor<?xf32>
util.global private @outside = #flow.parameter.named<"model"::"layer.0"> : tensor<2xf32>
ml_program.global private @table(dense_resource<table> : tensor<2xi8>) : tensor<2xi8>
util.initializer {
  %0 = util.global.load @weight : tensor<2xf32>
  util.return
}
util.func private @in_place(%x: tensor<2xf32>) -> %x {
  util.return %x : tensor<2xf32>
}
util.func public @main(%view: !buffer, %n: index, %m: memref<?xf32>, %fence: !hal.fence) -> tensor<2xf32> attributes {iree.abi.stub} {
  %x = hal.tensor.import wait(%fence) => %view : !buffer -> tensor<2xf32>
  %w = util.global.load immutable @weight : tensor<2xf32>
  %k = flow.tensor.constant dense<3.0> : tensor<2xf32>
  %0 = tosa.add %x, %w : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = stablehlo.constant dense<0.0> : tensor<f32>
  %2 = stablehlo.reduce(%0 init: %1) across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
   reducer(%a: tensor<f32>, %b: tensor<f32>)  {
    %s = stablehlo.add %a, %b : tensor<f32>  // A comment with a } and a %name.
    stablehlo.return %s : tensor<f32>
  }
  %3 = torch_c.from_builtin_tensor %0 : tensor<2xf32> -> !torch.vtensor<[2],f32>
  %4 = torch.aten.relu %3 : !torch.vtensor<[2],f32> -> !torch.vtensor<[2],f32> loc("relu")
  %zero = arith.constant 0.0 : f32
  %5 = vector.transfer_read %x[%n], %zero {in_bounds = [true]} : tensor<2xf32>, vector<2xf32>
  %6 = scf.forall (%i) in (2) shared_outs(%out = %x) -> (tensor<2xf32>) {
    %one = tensor.extract_slice %k[%i] [1] [1] : tensor<2xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  }
  affine.for %i = 0 to #each(%n) {
    affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%i) {
      memref.store %zero, %m[%i] : memref<?xf32>
    } else {
    }
  }
  %7 = util.call @in_place(%6) : (tensor<2xf32>) -> %6
  %8 = arith.mulf %7, %w : tensor<2xf32>
  util.return %8 : tensor<2xf32>
}
{-#
  dialect_resources: { builtin: { table: "0x010000000708" } }
#-}
