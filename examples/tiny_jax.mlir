module @jit_network attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<2x8x8x3xf32>) -> (tensor<2x10xf32> {jax.result_info = "result"}) {
    %cst = stablehlo.constant dense<"0x3D0E8F3E4F8DB1BE9867DABDE5B74DBE2BF7193E0F9699BCDA80743CD11803BCB2EF3DBD06369A3E2A07473E27DCADBE7013453E32C75EBE0DC58C3E915E75BEF830A3BE66C3AEBEC4B6BCBEDEF7DD3D6DFFA7BD5C9178BEFCFBA13ED8A6763A6C8488BE8E4CDD3E941BE7BD552E473CDEB191BEC734ADBD84CEC3BEF0F6503DBED55BBC732768BE6DA8ACBB943F9FBE9C6DAA3CFD0B7DBD7644A83E8FA56B3E5B436ABDE90EF9BB670DF13A481228BD9D5C77BBA81C9D3E2739853E2F102E3E52F0803DFB24D53EA271843ED37DC3BD2C77B3BD84449D3ED4A3B7BDCCE6F4BE367A833E1876ADBEACF2D5BED34B87BE303FA9BE090B463EDED2DCBE5D8F15BDD7ACCF3DB93CB5BE960F653EA8C2B73E53BC8D3D5DEB623E58AF9FBD7A1C7D3E86C94DBE3676B3BE19F5F73C533704BFB0906B3E4DBAD8BDEB76BDBEB6044CBED59F2B3E65F7C23D044EA43E2C54E6BEEC740F3EEA1517BE09ABC13E0F47243EF8D457BED6512DBEE213F13DFF309C3C11D5B53E71BF46BEA640053DA72E0EBD160B403EB84ECF3EC222F73D9672753E92FBD5BD1ACD0C3EAD0D98BDB04579BEBE8BE33CD514C73C0AAEA0BE05A1073EA2758F3EA197CFBC3E071D3EBA2A803EAC29D73E08D56C3E11FE7CBE49CA543D8C199CBE10F2B63CF1B586BECC1531BE4EC0FDBEDA20113FA6EE05BD1535F6BD1FC79DBE0055423EB536F4BDB8D31EBEF1B430BE8C5E173FBA60C2BDB0ADEE3E25DF54BED8E6083CD16CA83D69B8D4BE56BC9CBC29B74E3EF9F24BBE6D3DA03EBB336C3EFB63493E70D84A3EED9EEBBD9470193F037B473DB58D8C3D6CB8913C05ED243EE63DE53E6828B4BD1302F6BD8C2751BD99595A3ED794293EE691953E3F48553E8745DB3CD561423E495E02BE6F448E3E0468BDBC"> : tensor<3x3x3x6xf32>
    %cst_0 = stablehlo.constant dense<[[0.839974045, -0.351138711, -1.16781402, -1.38920093, -1.31281078, 1.27672374, 1.75057626, 0.116711497, -0.199885413, 0.205917299], [0.519942582, -1.7458905, -1.53928316, 1.51831651, 1.97897148, -2.12825751, 0.0339845084, 0.206493422, 1.08776915, -0.0419553891], [-0.809007227, -0.925250947, -2.59014678, 0.47342217, -0.436527848, 0.682587504, -1.85074914, 0.494845062, -0.488709599, -0.388166249], [-1.03015494, -0.366609216, -0.323751718, -0.533283472, 0.427136362, 1.08118033, -1.48669696, 0.356014252, 2.79629922, -1.23622704], [-0.164174929, -1.47086251, 1.58143115, 1.05838931, -1.01160181, -0.425024778, 1.61232853, -1.52263224, 0.113062046, 0.590735078], [0.440012306, -0.450705826, 1.13416851, 0.854171335, -0.0659295842, -0.715631843, -1.07511365, 0.264986068, 0.0305627454, -0.10863208]]> : tensor<6x10xf32>
    %0 = stablehlo.convolution(%arg0, %cst) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[1, 1], [1, 1]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<2x8x8x3xf32>, tensor<3x3x3x6xf32>) -> tensor<2x8x8x6xf32>
    %1 = call @relu(%0) : (tensor<2x8x8x6xf32>) -> tensor<2x8x8x6xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %2 = stablehlo.reduce(%1 init: %cst_1) applies stablehlo.add across dimensions = [1, 2] : (tensor<2x8x8x6xf32>, tensor<f32>) -> tensor<2x6xf32>
    %cst_2 = stablehlo.constant dense<6.400000e+01> : tensor<f32>
    %3 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<2x6xf32>
    %4 = stablehlo.divide %2, %3 : tensor<2x6xf32>
    %5 = stablehlo.dot_general %4, %cst_0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x6xf32>, tensor<6x10xf32>) -> tensor<2x10xf32>
    %cst_3 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %6 = stablehlo.reduce(%5 init: %cst_3) applies stablehlo.maximum across dimensions = [1] : (tensor<2x10xf32>, tensor<f32>) -> tensor<2xf32>
    %cst_4 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %7 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<2xf32>
    %8 = stablehlo.maximum %7, %6 : tensor<2xf32>
    %9 = stablehlo.broadcast_in_dim %8, dims = [0] : (tensor<2xf32>) -> tensor<2x1xf32>
    %10 = stablehlo.broadcast_in_dim %9, dims = [0, 1] : (tensor<2x1xf32>) -> tensor<2x10xf32>
    %11 = stablehlo.subtract %5, %10 : tensor<2x10xf32>
    %12 = stablehlo.exponential %11 : tensor<2x10xf32>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %13 = stablehlo.reduce(%12 init: %cst_5) applies stablehlo.add across dimensions = [1] : (tensor<2x10xf32>, tensor<f32>) -> tensor<2xf32>
    %14 = stablehlo.broadcast_in_dim %13, dims = [0] : (tensor<2xf32>) -> tensor<2x1xf32>
    %15 = stablehlo.broadcast_in_dim %14, dims = [0, 1] : (tensor<2x1xf32>) -> tensor<2x10xf32>
    %16 = stablehlo.divide %12, %15 : tensor<2x10xf32>
    return %16 : tensor<2x10xf32>
  }
  func.func private @relu(%arg0: tensor<2x8x8x6xf32>) -> tensor<2x8x8x6xf32> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<2x8x8x6xf32>
    %1 = stablehlo.maximum %arg0, %0 : tensor<2x8x8x6xf32>
    return %1 : tensor<2x8x8x6xf32>
  }
}
