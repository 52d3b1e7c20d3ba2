#include "cache/entry.h"

struct stored_key stored_key_from_encoding(canon_bytes encoding, canon_bytes hint, uint64_t hash)
{
    canon_bytes bytes = {encoding.data + sizeof(struct header), header_of(encoding)->bytes_size};
    if (bytes_are_bare_key(bytes) && encoding.size == sizeof(struct header) + bytes.size + ATTRS_HEAD)
        return stored_key_from_bare(bytes, hash);
    return (struct stored_key){KEY_ENCODED | (uint32_t)encoding.size, encoding, hint, hash};
}

struct entry *entry_create(const struct heap *heap, const struct stored_key *key)
{
    struct entry *entry = heap_alloc(heap, entry_allocation_for(key->form, key->hint.size));
    if (!entry)
        return NULL;
    *entry = (struct entry){.link.hash = key->hash, .key_form = key->form};
    char *data = entry->key;
    if (!entry_is_bare(entry)) {
        atomic_init(&entry_encoded(entry)->interned, NULL);
        entry_encoded(entry)->hint_size = (uint32_t)key->hint.size;
        data = entry_encoded(entry)->data;
    }
    memcpy(data, key->bytes.data, key->bytes.size);
    if (key->hint.size)
        memcpy(data + key->bytes.size, key->hint.data, key->hint.size);
    return entry;
}

void entry_free(const struct heap *heap, struct entry *entry)
{
    heap_free(heap, entry, entry_allocation(entry));
}

bool entry_has_key(const struct entry *entry, const struct stored_key *key)
{
    return entry->key_form == key->form &&
           memcmp(entry_is_bare(entry) ? entry->key : entry_encoding(entry).data, key->bytes.data,
                  key->bytes.size) == 0;
}

canon_bytes entry_name(const struct entry *entry)
{
    return entry_is_bare(entry) ? (canon_bytes){0} : key_encoded_name(entry_encoding(entry));
}

canon_status entry_copy_key(canon_context *context, const struct entry *entry, canon_key **out_key)
{
    if (entry_is_bare(entry))
        return canon_key_copy(context, &(canon_key){.bytes = {entry->key, entry->key_form}}, out_key, NULL);
    return key_decode(context, entry_encoding(entry), out_key);
}
