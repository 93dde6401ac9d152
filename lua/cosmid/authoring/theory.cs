// Pins the ids that EF Core generates, so that a change of format fails a test instead of losing documents.
// Printed by cosmid pin from @RULES@. It needs EF Core 8 or later, xUnit and no database.
//
// 1. Fill in CreateContext.
// 2. Tests run under the test project's runtimeconfig.json, not the app's. Keep the switch
//    @SWITCH@ in a Directory.Build.props that both
//    projects share, or this test cannot notice when the app's setting changes.
// 3. Key parts with no type in the rules are taken to be strings. Give the others their type, and print this again.
#nullable enable
using System;
using System.Globalization;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Text.Json;
using Microsoft.EntityFrameworkCore;
using Microsoft.EntityFrameworkCore.Metadata;
using Xunit;

public class CosmosIdFormatTests
{
    // EF makes the id on Add and never connects, so any address will do:
    // new ShopContext(new DbContextOptionsBuilder<ShopContext>()
    //     .UseCosmos("https://localhost:8081/", "dGVzdA==", "shop").Options)
    static DbContext CreateContext() => throw new NotImplementedException("Return the app's DbContext.");
@THEORIES@
    static string? GeneratedId(
        string container, string? field, string name, params (string[] Path, string Text)[] key)
    {
        var culture = CultureInfo.CurrentCulture;
        CultureInfo.CurrentCulture = CultureInfo.InvariantCulture; // dates and fractions follow the culture
        try
        {
            using var db = CreateContext();
            var type = FindType(db.Model, container, name);
            Assert.Equal(field, type.FindDiscriminatorProperty()?.GetJsonPropertyName());

            // This is the shadow property __id, unless the key is stored as the id itself.
            var id = type.GetProperties().Single(p => p.GetJsonPropertyName() == "id");
            var entry = db.Entry(Create(type));
            foreach (var (path, text) in key)
            {
                var property = type.GetFlattenedProperties()
                    .SingleOrDefault(p => p.Name != "__id" && JsonPath(p).SequenceEqual(path))
                    ?? (id.IsPrimaryKey() ? id : throw new ArgumentException($"{name} has no key {path[^1]}."));
                entry.Property(property).CurrentValue = Parse(text, property);
            }

            entry.State = EntityState.Added;
            var value = entry.Property(id).CurrentValue;
            return (string?)(id.GetTypeMapping().Converter?.ConvertToProvider(value) ?? value);
        }
        finally
        {
            CultureInfo.CurrentCulture = culture;
        }
    }

    // By its stored discriminator or, where it has none, as the container's one type.
    static IEntityType FindType(IModel model, string container, string name)
    {
        string? Discriminator(IEntityType type)
        {
            var value = type.GetDiscriminatorValue();
            var converter = type.FindDiscriminatorProperty()?.GetTypeMapping().Converter;
            return (converter?.ConvertToProvider(value) ?? value)?.ToString();
        }

        var types = model.GetEntityTypes()
            .Where(t => !t.IsOwned() && !t.IsAbstract() && t.GetContainer() == container)
            .Where(t => t.FindDiscriminatorProperty() == null || Discriminator(t) == name)
            .ToList();
        Assert.True(types.Count == 1, $"The model has {types.Count} types for {name} in the container {container}.");
        return types[0];
    }

    static object Create(ITypeBase type)
    {
        var instance = RuntimeHelpers.GetUninitializedObject(type.ClrType);
        foreach (var complex in type.GetComplexProperties().Where(c => !c.IsCollection))
        {
            complex.FieldInfo?.SetValue(instance, Create(complex.ComplexType));
        }

        return instance;
    }

    static string[] JsonPath(IPropertyBase property)
    {
        var outer = property.DeclaringType is IComplexType c ? JsonPath(c.ComplexProperty) : Array.Empty<string>();
        var name = property is IProperty p ? p.GetJsonPropertyName() : property["Cosmos:PropertyName"] as string;
        return outer.Append(name ?? property.Name).ToArray();
    }

    // The text is what the document stores: a string's content, or else JSON.
    static object? Parse(string text, IProperty property)
    {
        var converter = property.GetTypeMapping().Converter;
        var type = converter?.ProviderClrType ?? property.ClrType;
        type = Nullable.GetUnderlyingType(type) ?? type;
        var isJson = (type.IsPrimitive && type != typeof(char)) || type.IsEnum || type == typeof(decimal)
            || (type.IsArray && type != typeof(byte[]));
        var stored = JsonSerializer.Deserialize(isJson ? text : JsonSerializer.Serialize(text), type);
        return converter == null ? stored : converter.ConvertFromProvider(stored);
    }
}
