"""llama.cpp's own server on loopback, with a model of the Llama architecture written as GGUF."""

import json
import subprocess
from contextlib import contextmanager, suppress

import gguf
import requests
import transformers

from tests.support.services import free_port, kill_tree, wait_for


def write_gguf(name, path):
    """In float32, so that the server computes what the local model does."""
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    config, file = network.config, gguf.GGUFWriter(path, "llama")
    file.add_context_length(config.max_position_embeddings)
    file.add_embedding_length(config.hidden_size)
    file.add_block_count(config.num_hidden_layers)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    file.add_rope_freq_base(config.rope_parameters["rope_theta"])
    _add_tokenizer(file, transformers.AutoTokenizer.from_pretrained(name))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, weight in network.named_parameters():
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers rotates a head's two halves against each other, and llama.cpp its neighbouring rows.
            halves = weight.unflatten(0, (-1, 2, config.head_dim // 2))
            weight = halves.transpose(1, 2).flatten(0, 2)
        file.add_tensor(names.get_name(key, try_suffixes=[".weight"]), weight.detach().numpy())
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
    return path


def _add_tokenizer(file, tokenizer):
    ids, special = range(len(tokenizer)), tokenizer.added_tokens_decoder
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    file.add_token_types([gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in ids])
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    file.add_token_merges([" ".join(pair) for pair in merges])
    file.add_bos_token_id(tokenizer.bos_token_id)
    file.add_eos_token_id(tokenizer.eos_token_id)
    file.add_add_bos_token(False)
    file.add_chat_template(tokenizer.chat_template)


@contextmanager
def llama_server(program, model, *options, port=None):
    """Yield the API's address."""
    port = port or free_port()
    command = [program, "--model", model, "--host", "127.0.0.1", "--port", port, "--jinja", "--log-disable", *options]
    process = subprocess.Popen(list(map(str, command)))

    def is_ready():
        assert process.poll() is None, "llama-server ended"
        with suppress(requests.RequestException):
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok

    try:
        wait_for(is_ready, "llama-server")
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        kill_tree(process.pid)
        process.wait()
