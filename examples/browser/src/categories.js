// Look up a category by its name, a synonym or a plural.

const normalizeName = (name) =>
  name.normalize("NFC").toLowerCase().replace(/[\s_-]+/g, " ").trim();

/** Return a function from a name to its category, or to undefined. Older exports have no `everyday_names`. */
export function createCategoryLookup({ categories, everyday_names: everydayNames = {} }) {
  const entries = [...Object.entries(everydayNames), ...categories.map((category) => [category, category])];
  const categoriesByKey = new Map(entries.map(([name, category]) => [normalizeName(name), category]));
  return (name) => {
    if (typeof name !== "string") throw new TypeError(`category must be a string such as "cat", got ${name}`);
    if (categories.includes(name)) return name; // two categories can share a key
    const key = normalizeName(name);
    return categoriesByKey.get(key) ?? categoriesByKey.get(key.replace(/^(an?|the) /, ""));
  };
}
