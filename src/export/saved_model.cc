#include "export/saved_model.h"

#include <fmt/format.h>

#include <ranges>

#include "export/lowering.h"
#include "export/tensorflow_program.h"
#include "formats/checkpoint_writer.h"
#include "storage/files.h"
#include "storage/writers.h"

namespace boxwright::exporting {
namespace {

using Type = Tensor::Type;

// TensorFlow's loader expects this form.
constexpr const char* kFunction = "__inference_detect_1";
constexpr const char* kForOnePhoto = "__inference_detect_one_2";
constexpr const char* kWrapper = "__inference_signature_wrapper_3";
constexpr const char* kSignature = "serving_default";
constexpr int kGraphVersion = 808;  // That of TensorFlow 2.6, which has every op that we write.
constexpr int64_t kAny = -1;

// The function that callers see.
struct Interface {
  Tensor input;
  Shape shape;
  std::vector<Output> outputs;

  Shape ShapeOf(const Output& output) const { return WithBatch(shape.front(), output.shape); }
  std::vector<Type> OutputTypes() const { return std::vector(outputs.size(), Type::kFloat); }
};

Tensor Decoded(Tensor text, InputType input, TensorFlowProgram& program) {
  if (input == InputType::kExample) {
    text = program.Node("ParseSingleExample", {text, program.NoTexts()},
                        {{"num_sparse", 0},
                         {"sparse_keys", std::vector<std::string>()},
                         {"sparse_types", std::vector<Type>()},
                         {"dense_keys", std::vector<std::string>{"image/encoded"}},
                         {"Tdense", std::vector{Type::kText}},
                         {"dense_shapes", std::vector<Shape>(1)}},
                        Type::kText, "dense_values");
  }
  return program.Node("DecodeImage", {text}, {{"channels", 3}, {"expand_animations", false}}, Type::kByte,
                      "image");
}

// A function of one op, whose results it returns.
void WriteCaller(const char* name, const Interface& interface, const char* op,
                 const NodeAttributes& attributes, saved::Graph::Library& library) {
  TensorFlowProgram program(name, interface.input, interface.shape, *library.add_functions());
  std::string results = program.Node(op, {interface.input}, attributes, Type::kFloat).name;
  results.pop_back();
  for (const auto [index, output] : std::views::enumerate(interface.outputs))
    program.Return(output.name, {results + std::to_string(index)});
}

Interface WriteForOnePhoto(const Inference& inference, saved::Graph::Library& library) {
  Interface interface = {{kInputName, Type::kByte}, {1, kAny, kAny, 3}};
  TensorFlowProgram program(kFunction, interface.input, interface.shape, *library.add_functions());
  interface.outputs = Lower(inference, interface.input, program);
  for (const Output& output : interface.outputs)
    program.Return(output.name, program.Reshape(output.tensor, interface.ShapeOf(output)));
  return interface;
}

Interface WriteForBatch(const Inference& inference, InputType input, saved::Graph::Library& library) {
  const bool is_text = input != InputType::kFloatImage;
  const Shape photo_shape = is_text ? Shape() : Shape{kAny, kAny, 3};
  Interface interface = {{kInputName, is_text ? Type::kText : Type::kFloat}, WithBatch(kAny, photo_shape)};
  TensorFlowProgram one(kForOnePhoto, interface.input, photo_shape, *library.add_functions());
  const Tensor pixels = is_text ? Decoded(interface.input, input, one) : interface.input;
  interface.outputs = Lower(inference, one.AddFirstAxis(pixels), one);
  std::vector<Shape> shapes;
  for (const Output& output : interface.outputs) {
    one.Return(output.name, one.Reshape(output.tensor, output.shape));
    shapes.push_back(output.shape);
  }
  WriteCaller(kFunction, interface, "MapDefun",
              {{"f", Callee{kForOnePhoto}},
               {"Targuments", std::vector{interface.input.type}},
               {"output_types", interface.OutputTypes()},
               {"output_shapes", shapes}},
              library);
  return interface;
}

NodeAttributes CallOf(const char* function, const Interface& interface) {
  return {
      {"f", Callee{function}}, {"Tin", std::vector{interface.input.type}}, {"Tout", interface.OutputTypes()}};
}

void WriteSignature(const Interface& interface, saved::Model::MetaGraph& meta) {
  saved::Node& placeholder = *meta.mutable_graph()->add_nodes();
  placeholder.set_name(fmt::format("{}_{}", kSignature, kInputName));
  placeholder.set_op("Placeholder");
  AddAttributes({{"dtype", interface.input.type}}, placeholder);
  saved::NamedAttribute& shape = *placeholder.add_attributes();
  shape.set_name("shape");
  SetShape(interface.shape, *shape.mutable_value()->mutable_shape());

  saved::Node& call = *meta.mutable_graph()->add_nodes();
  call.set_name("StatefulPartitionedCall");
  call.set_op("StatefulPartitionedCall");
  call.add_inputs(placeholder.name());
  AddAttributes(CallOf(kWrapper, interface), call);

  saved::Model::NamedSignature& named = *meta.add_signatures();
  named.set_name(kSignature);
  saved::Signature& signature = *named.mutable_signature();
  signature.set_method("tensorflow/serving/predict");
  const auto describe = [](const std::string& name, const Tensor& tensor, const Shape& its_shape,
                           saved::Signature::Port& port) {
    port.set_name(name);
    port.mutable_tensor()->set_name(tensor.name);
    port.mutable_tensor()->set_element(ElementOf(tensor.type));
    SetShape(its_shape, *port.mutable_tensor()->mutable_shape());
  };
  describe(kInputName, {placeholder.name() + ":0", interface.input.type}, interface.shape,
           *signature.add_inputs());
  for (const auto [index, output] : std::views::enumerate(interface.outputs))
    describe(output.name, {fmt::format("{}:{}", call.name(), index)}, interface.ShapeOf(output),
             *signature.add_outputs());
}

void SetSpec(const Tensor& tensor, const Shape& shape, saved::Value& value) {
  saved::Value::TensorSpec& spec = *value.mutable_tensor_spec();
  spec.set_name(tensor.name);
  spec.set_element(ElementOf(tensor.type));
  SetShape(shape, *spec.mutable_shape());
}

// As Python's inspect.getfullargspec gives it, of a function with one parameter.
void SetArgSpec(saved::Value& value) {
  saved::Value::NamedTuple& spec = *value.mutable_named_tuple();
  spec.set_name("FullArgSpec");
  const auto field = [&](const char* name) {
    saved::Value::Field& entry = *spec.add_fields();
    entry.set_name(name);
    return entry.mutable_value();
  };
  field("args")->mutable_list()->add_items()->set_text(kInputName);
  for (const char* name : {"varargs", "varkw", "defaults"}) field(name)->mutable_none();
  field("kwonlyargs")->mutable_list();
  field("kwonlydefaults")->mutable_none();
  field("annotations")->mutable_dict();
}

saved::Value& AddField(const std::string& name, saved::Value& dict) {
  saved::Value::Field& field = *dict.mutable_dict()->add_fields();
  field.set_name(name);
  return *field.mutable_value();
}

void AddTypes(const char* function, const Interface& interface, bool by_keyword, saved::Objects& objects) {
  saved::Objects::FunctionTypes& entry = *objects.add_function_types();
  entry.set_function(function);
  saved::Value::Sequence& arguments = *entry.mutable_types()->mutable_arguments()->mutable_tuple();
  saved::Value::Sequence& positional = *arguments.add_items()->mutable_tuple();
  saved::Value& keywords = *arguments.add_items();
  keywords.mutable_dict();
  SetSpec(interface.input, interface.shape,
          by_keyword ? AddField(kInputName, keywords) : *positional.add_items());
  for (const Output& output : interface.outputs)
    SetSpec({output.name}, interface.ShapeOf(output),
            AddField(output.name, *entry.mutable_types()->mutable_result()));
}

// An object that can be called, and has `signatures`.
void WriteObjects(const Interface& interface, saved::Objects& objects) {
  const auto child = [&](saved::Objects::Object& parent, const char* name) -> saved::Objects::Object& {
    saved::Objects::Edge& edge = *parent.add_children();
    edge.set_object(objects.objects_size());
    edge.set_name(name);
    return *objects.add_objects();
  };
  const auto plain = [](saved::Objects::Object& object, const char* kind) -> saved::Objects::Object& {
    object.mutable_plain()->set_kind(kind);
    object.mutable_plain()->mutable_versions()->set_producer(1);
    object.mutable_plain()->mutable_versions()->set_min_consumer(1);
    return object;
  };
  saved::Objects::Object& root = plain(*objects.add_objects(), "_generic_user_object");

  saved::Objects::Callable& callable = *child(root, "__call__").mutable_callable();
  callable.add_functions(kFunction);
  SetArgSpec(*callable.mutable_parameters()->mutable_full_arg_spec());
  saved::Value& arguments = *callable.mutable_parameters()->mutable_input_signature();
  SetSpec(interface.input, interface.shape, *arguments.mutable_tuple()->add_items());

  saved::Objects::Object& signatures = plain(child(root, "signatures"), "signature_map");
  saved::Objects::BareCallable& bare = *child(signatures, kSignature).mutable_bare_callable();
  bare.set_function(kWrapper);
  bare.add_keywords(kInputName);
  bare.set_positional(1);

  AddTypes(kFunction, interface, /*by_keyword=*/false, objects);
  AddTypes(kWrapper, interface, /*by_keyword=*/true, objects);
}

}  // namespace

void WriteSavedModel(const Inference& inference, InputType input, const std::string& folder) {
  saved::Model model;
  model.set_schema_version(1);
  saved::Model::MetaGraph& meta = *model.add_meta_graphs();
  meta.mutable_info()->add_tags("serve");
  meta.mutable_graph()->mutable_versions()->set_producer(kGraphVersion);
  saved::Graph::Library& library = *meta.mutable_graph()->mutable_library();
  const Interface interface = input == InputType::kImage ? WriteForOnePhoto(inference, library)
                                                         : WriteForBatch(inference, input, library);
  WriteCaller(kWrapper, interface, "PartitionedCall", CallOf(kFunction, interface), library);
  WriteSignature(interface, meta);
  WriteObjects(interface, *meta.mutable_objects());

  // The graph goes first, since it works with an earlier model's variables, and that one's would not with
  // ours.
  const std::string variables = JoinPath(folder, "variables");
  MakeFolders(variables);
  WriteFile(JoinPath(folder, "saved_model.pb"), model.SerializeAsString());
  CheckpointWriter().Write(JoinPath(variables, "variables"));
  Remove(JoinPath(folder, "fingerprint.pb"));
}

}  // namespace boxwright::exporting
